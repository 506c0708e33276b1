"""Small WSDLs, and the envelopes that a service answers with."""

from support.upstream import Answer

SOAP_11 = "http://schemas.xmlsoap.org/soap/envelope/"
SOAP_12 = "http://www.w3.org/2003/05/soap-envelope"
ENCODING = "http://schemas.xmlsoap.org/soap/encoding/"
XSI = "http://www.w3.org/2001/XMLSchema-instance"


def element(name, kind="xs:string", more=""):
    return f'<xs:element name="{name}" type="{kind}" {more}/>'


def wrapper(name, *members):
    content = f"<xs:complexType><xs:sequence>{''.join(members)}</xs:sequence></xs:complexType>"
    return f'<xs:element name="{name}">{content}</xs:element>'


ECHO = wrapper("Order", element("text")) + wrapper("OrderResponse", element("result"))


def wsdl(types=ECHO, *, parts=None, style="document", use="literal", version="soap", address="", header=False):
    """One operation, `Order`. `parts` are those of its request and of its reply."""
    asked, answered = parts or ('<part name="p" element="t:Order"/>', '<part name="p" element="t:OrderResponse"/>')
    body = f'<soap:body use="{use}" namespace="urn:shop"/>'
    return f"""<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:w="http://schemas.xmlsoap.org/wsdl/"
    xmlns:soap="http://schemas.xmlsoap.org/wsdl/{version}/" xmlns:xs="http://www.w3.org/2001/XMLSchema"
    xmlns:enc="{ENCODING}" xmlns:t="urn:shop" targetNamespace="urn:shop">
  <types><xs:schema targetNamespace="urn:shop" elementFormDefault="qualified">{types}</xs:schema></types>
  <message name="In">{asked}</message>
  <message name="Out">{answered}</message>
  {'<message name="Head"><part name="h" element="t:Login"/></message>' * header}
  <portType name="Shop"><operation name="Order">
    <documentation>创建订单</documentation><input message="t:In"/><output message="t:Out"/>
  </operation></portType>
  <binding name="Bound" type="t:Shop">
    <soap:binding style="{style}" transport="http://schemas.xmlsoap.org/soap/http"/>
    <operation name="Order">
      <soap:operation soapAction="urn:shop/Order"/>
      <input>{body}{'<soap:header message="t:Head" part="h" use="literal"/>' * header}</input><output>{body}</output>
    </operation>
  </binding>
  <service name="Shop"><port name="Main" binding="t:Bound"><soap:address location="{address}"/></port></service>
</definitions>"""


def envelope(body, status=200, *, version=SOAP_11, charset="utf-8", before=""):
    spaces = f'xmlns:s="{version}" xmlns:t="urn:shop" xmlns:xsi="{XSI}" xmlns:enc="{ENCODING}"'
    text = (
        f'{before}<s:Envelope {spaces} xmlns:xs="http://www.w3.org/2001/XMLSchema"><s:Body>{body}</s:Body></s:Envelope>'
    )
    return Answer(text.encode(charset), status, {"Content-Type": f"text/xml; charset={charset}"})


def answer(content, **keys):
    return envelope(f'<OrderResponse xmlns="urn:shop">{content}</OrderResponse>', **keys)
