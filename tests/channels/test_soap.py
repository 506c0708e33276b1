"""Envelopes, both ways."""

from decimal import Decimal

import pytest
from lxml import etree

from agent_reach.channels.soap.empties import wraps_list
from support.soap import ENCODING, SOAP_12, XSI, answer, element, envelope, wrapper, wsdl
from support.upstream import Answer

MANY = 'minOccurs="0" maxOccurs="unbounded"'
OPTIONAL = 'minOccurs="0"'
TYPES = f"""
<xs:complexType name="Money"><xs:simpleContent><xs:extension base="xs:decimal">
  <xs:attribute name="currency" type="xs:string" use="required"/>
</xs:extension></xs:simpleContent></xs:complexType>
<xs:complexType name="Line">
  <xs:sequence>{element("sku")}{element("parts", "t:Kit", MANY)}</xs:sequence><xs:attribute name="n" type="xs:int"/>
</xs:complexType>
<xs:complexType name="Kit"><xs:complexContent><xs:extension base="t:Line">
  <xs:sequence>{element("boxed", "xs:boolean", OPTIONAL)}</xs:sequence>
</xs:extension></xs:complexContent></xs:complexType>
<xs:complexType name="Result"><xs:sequence>
  {element("code", "xs:int")}{element("message", more=OPTIONAL)}{element("total", "t:Money", OPTIONAL)}
  {element("line", "t:Line", MANY)}{element("day", "xs:date", OPTIONAL)}
</xs:sequence></xs:complexType>
{wrapper("OrderResponse", element("OrderResult", "t:Result"))}"""
FAULT = "<s:Fault><faultcode>s:Client</faultcode><faultstring>账号停用</faultstring></s:Fault>"


@pytest.fixture
def order(upstream, open_reach, tmp_path):
    """`await order(wsdl, *answers)` gives a function that calls the operation."""

    async def start(document, *answers, risk="write", **keys):
        (tmp_path / "shop.wsdl").write_text(document, "utf-8")
        upstream.answer("soap", *(answers or [answer("")]))
        overrides = {"Order": {"gate": "none", "risk": risk}}
        reach = await open_reach(
            {"wsdl": "shop.wsdl", "endpoint": f"{upstream.url}/soap", "overrides": overrides, **keys}
        )
        return lambda **args: reach.call("Order", args)

    return start


def sent(upstream):
    """The last request's operation element."""
    return etree.fromstring(upstream.received[-1].body).find("{*}Body")[0]


def outline(node):
    return [(etree.QName(each).localname, dict(each.attrib), each.text) for each in node.iterdescendants()]


async def test_arguments_become_elements_in_the_schemas_order(upstream, order):
    members = element("line", "t:Line", MANY), element("total", "t:Money"), element("note", more='nillable="true"')
    call = await order(wsdl(TYPES + wrapper("Order", *members)))
    line = {"parts": [{"boxed": False, "sku": "b"}], "sku": "<货&>", "n": "2"}
    assert (await call(total={"value": 1e-7, "currency": '"'}, line=[line])).status == "ok"
    assert outline(sent(upstream)) == [
        ("line", {"n": "2"}, None),
        ("sku", {}, "<货&>"),
        ("parts", {}, None),
        ("sku", {}, "b"),
        ("boxed", {}, "false"),
        ("total", {"currency": '"'}, "0.0000001"),
        ("note", {f"{{{XSI}}}nil": "true"}, None),
    ]
    assert {etree.QName(each).namespace for each in sent(upstream).iter()} == {"urn:shop"}
    assert upstream.received[0].headers["SOAPAction"] == '"urn:shop/Order"'


async def test_choices_and_groups_that_repeat(upstream, order):
    choice = f"<xs:choice>{element('id', 'xs:int')}<xs:sequence>{element('a')}{element('b')}</xs:sequence></xs:choice>"
    pairs = f"<xs:sequence {MANY}>{element('k')}{element('v')}</xs:sequence>"
    call = await order(wsdl(TYPES + wrapper("Order", choice, pairs)))
    await call(id=0, k=["1", "3"], v=["2", "4"])
    assert [name + text for name, _, text in outline(sent(upstream))] == ["id0", "k1", "v2", "k3", "v4"]
    for args in ({}, {"id": 1, "a": "x", "b": "y"}, {"a": "x"}, {"a": "\x00", "b": "y"}, {"id": 1, "k": ["1"]}):
        assert (await call(**args)).status == "param_error", args
    assert len(upstream.received) == 1


async def test_an_abstract_type_is_sent_as_one_of_its_heirs(upstream, order):
    heirs = "".join(
        f'<xs:complexType name="{name}"><xs:complexContent><xs:extension base="t:Payment">'
        f"<xs:sequence>{element(field, 'xs:int')}</xs:sequence></xs:extension></xs:complexContent></xs:complexType>"
        for name, field in (("Card", "number"), ("Cash", "notes"))
    )
    base = '<xs:complexType name="Payment" abstract="true"/>'
    call = await order(wsdl(TYPES + base + heirs + wrapper("Order", element("pay", "t:Payment"))))
    assert (await call(pay={"notes": 2})).status == "param_error"
    assert (await call(pay={"xsi_type": "Cash", "notes": "2"})).status == "ok"
    (pay,) = sent(upstream)
    prefix, kind = pay.get(f"{{{XSI}}}type").split(":")
    assert (pay.nsmap[prefix], kind, outline(pay)) == ("urn:shop", "Cash", [("notes", {}, "2")])


async def test_a_decimal_keeps_its_digits_and_its_bounds(upstream, order):
    amount = """<xs:element name="amount"><xs:simpleType><xs:restriction base="xs:decimal">
      <xs:minExclusive value="0"/></xs:restriction></xs:simpleType></xs:element>"""
    call = await order(wsdl(TYPES + wrapper("Order", amount)))
    await call(amount="90071992547409.93")
    assert sent(upstream)[0].text == "90071992547409.93"
    assert [(await call(amount=each)).status for each in ("-1.00", 0, "many")] == ["param_error"] * 3


@pytest.mark.parametrize(
    ("declared", "codec", "media_type"),
    [
        ("GB2312", "gb18030", "text/xml"),
        ("GBK", "utf-8", "text/xml; charset=utf-8"),
        ("UTF-16", "utf-16", "text/xml; charset=utf-8"),
    ],
)
async def test_a_reply_is_read_in_the_encoding_that_it_names(order, declared, codec, media_type):
    body = answer("<result>镕𠀀</result>", before=f'<?xml version="1.0" encoding="{declared}"?>').body
    call = await order(wsdl(), Answer(body.decode().encode(codec), headers={"Content-Type": media_type}))
    assert (await call(text="a")).output == "镕𠀀"


async def test_a_long_number_keeps_every_digit_both_ways(upstream, order):
    amount = """<xs:element name="amount"><xs:simpleType><xs:restriction base="xs:decimal">
      <xs:maxInclusive value="99999999999999.9999"/></xs:restriction></xs:simpleType></xs:element>"""
    types = wrapper("Order", amount) + wrapper("OrderResponse", element("rate", "xs:double"))
    call = await order(wsdl(types), answer("<rate>0.12345678901234567890123</rate>"))
    for text in ("99999999999999.9999", "0.000000012345678901234567890123"):
        assert (await call(amount=Decimal(text))).output == Decimal("0.12345678901234567890123")
        assert sent(upstream)[0].text == text


NILLABLE = f'{OPTIONAL} nillable="true"'
EMPTIES = wsdl(
    TYPES
    + f'<xs:complexType name="Ids"><xs:sequence>{element("id", "xs:int", MANY)}</xs:sequence></xs:complexType>'
    + wrapper(
        "Order",
        element("tag", more=MANY),
        element("ids", "t:Ids", OPTIONAL),
        element("filter", "t:Ids", OPTIONAL),
        element("plain", more=OPTIONAL),
        element("note", more=NILLABLE),
        f"<xs:sequence {OPTIONAL}>{element('owner', more=NILLABLE)}</xs:sequence>",
    )
)
NIL = {f"{{{XSI}}}nil": "true"}


@pytest.mark.parametrize(
    ("risk", "schema", "args", "elements"),
    [
        ("write", {}, {"tag": []}, None),
        ("read", {}, {"tag": []}, None),
        ("write", {}, {"tag": [None]}, None),
        ("write", {}, {"filter": {"id": []}}, None),
        ("write", {}, {"ids": {"id": []}}, [("ids", {}, None)]),
        ("write", {}, {"note": None, "owner": None}, [("note", NIL, None), ("owner", NIL, None)]),
        ("write", {}, {"plain": None}, None),
        ("read", {}, {"plain": None}, []),
        ("write", {"tag": {"default": []}, "note": {"default": None}, "plain": {"default": None}}, {}, []),
    ],
)
async def test_an_empty_list_or_a_null_is_sent_or_refused(upstream, open_reach, tmp_path, risk, schema, args, elements):
    (tmp_path / "shop.wsdl").write_text(EMPTIES, "utf-8")
    upstream.answer("soap", answer(""))
    execution = {"channel": "soap", "wsdl": "shop.wsdl", "operation": "Order", "endpoint": f"{upstream.url}/soap"}
    schema = {"type": "object", "properties": schema, "additionalProperties": True}
    reach = await open_reach(
        {"name": "o", "risk": risk, "gate": "none", "input_schema": schema, "execution": execution}
    )
    action = await reach.call("o", args)
    assert action.status == ("param_error" if elements is None else "ok"), action.summary
    assert (outline(sent(upstream)) if upstream.received else None) == elements


@pytest.mark.parametrize(
    ("names", "is_list"),
    [
        (("ids", "ArrayOfInt", "int"), True),
        (("orderIds", "", "id"), True),
        (("categories", "", "category"), True),
        (("skuList", "", "sku"), True),
        (("lines", "", "item"), True),
        (("filter", "Filter", "id"), False),
        (("criteria", "", "status"), False),
    ],
)
def test_which_element_is_itself_a_list(names, is_list):
    assert wraps_list(*names) == is_list


async def test_the_reply_is_typed_unwrapped_and_keeps_what_the_wsdl_lacks(order):
    result = """<OrderResult><day>2031-03-04</day><code>0</code><total currency="CNY">90071992547409.93</total>
      <line n="1" xsi:type="t:Kit"><sku>007</sku><boxed>1</boxed></line><message xsi:nil="true"/><new>镕</new>
    </OrderResult>"""
    call = await order(wsdl(TYPES + wrapper("Order")), answer(result, charset="gbk"))
    assert (await call()).output == {
        "day": "2031-03-04",
        "code": 0,
        "total": {"value": "90071992547409.93", "currency": "CNY"},
        "line": [{"n": 1, "sku": "007", "boxed": True, "parts": []}],
        "message": None,
        "new": "镕",
    }


async def test_a_business_code_is_an_error(order):
    refusal = answer("<OrderResult><code>7</code><message>库存不足</message></OrderResult>")
    call = await order(wsdl(TYPES + wrapper("Order")), refusal, success={"code": "code", "ok": 0, "message": "message"})
    action = await call()
    assert (action.status, "库存不足" in action.summary) == ("error", True)


async def test_soap_12(upstream, order):
    fault = """<s:Fault><s:Code><s:Value>s:Sender</s:Value><s:Subcode><s:Value>t:NoStock</s:Value></s:Subcode></s:Code>
      <s:Reason><s:Text>库存不足</s:Text></s:Reason><s:Detail><left>31</left></s:Detail></s:Fault>"""
    answers = answer("<result>done</result>", version=SOAP_12), envelope(fault, 500, version=SOAP_12)
    call = await order(wsdl(version="soap12"), *answers)
    assert (await call(text="a")).output == "done"
    assert (
        upstream.received[0].headers["Content-Type"] == 'application/soap+xml; charset=utf-8; action="urn:shop/Order"'
    )
    assert sent(upstream).getparent().tag == f"{{{SOAP_12}}}Body"
    action = await call(text="b")
    assert action.status == "error"
    assert all(each in action.summary for each in ("NoStock", "库存不足", "31"))


ARRAYS = f"""<xs:import namespace="{ENCODING}"/>
<xs:complexType name="Item"><xs:all>{element("sku", "enc:string")}{element("n", "xs:int")}</xs:all></xs:complexType>
<xs:complexType name="Items"><xs:complexContent><xs:restriction base="enc:Array">
  <xs:attribute ref="enc:arrayType" w:arrayType="t:Item[]"/>
</xs:restriction></xs:complexContent></xs:complexType>"""
PARTS = '<part name="who" type="xs:string"/><part name="items" type="t:Items"/>', '<part name="r" type="t:Items"/>'


async def test_rpc_encoded(upstream, order):
    reply = """<t:OrderResponse><return enc:arrayType="t:Item[2]"><i href="#a"/><i href="#a"/></return>
      </t:OrderResponse><multiRef id="a" enc:root="0" xsi:type="t:Item"><sku>x</sku><n href="#b"/></multiRef>
      <multiRef id="b">3</multiRef>"""
    call = await order(wsdl(ARRAYS, parts=PARTS, style="rpc", use="encoded"), envelope(reply))
    assert (await call(who="li", items=[{"sku": "a", "n": 1}])).output == [{"sku": "x", "n": 3}] * 2
    who, items = request = sent(upstream)
    assert (request.tag, who.tag, who.get(f"{{{XSI}}}type")) == ("{urn:shop}Order", "who", "xsd:string")
    prefix, kind = items.get(f"{{{ENCODING}}}arrayType").split(":")
    assert (items.nsmap[prefix], kind, [each.text for each in items[0]]) == ("urn:shop", "Item[1]", ["a", "1"])


async def test_rpc_literal(upstream, order):
    parts = '<part name="n" type="xs:int"/>', '<part name="twice" type="xs:int"/>'
    reply = envelope("<t:OrderResponse><twice>4</twice></t:OrderResponse>")
    assert (await (await order(wsdl("", parts=parts, style="rpc"), reply))(n=2)).output == 4
    assert outline(sent(upstream)) == [("n", {}, "2")]


async def test_headers_are_set_by_the_configuration(upstream, order):
    document = wsdl(TYPES + wrapper("Order") + wrapper("Login", element("key")), header=True)
    action = await (await order(document, soap_headers={"Login": {"key": "k<1"}}))()
    assert etree.fromstring(upstream.received[0].body).findtext("{*}Header/{urn:shop}Login/{urn:shop}key") == "k<1"
    assert action.args == {}


@pytest.mark.parametrize(
    ("reply", "write", "read", "said"),
    [
        (envelope(FAULT, 500), "error", "error", "账号停用"),
        (envelope(FAULT), "error", "error", "账号停用"),
        (Answer(b"down", 500), "unknown", "error", "500"),
        (answer("<result>a</result>", status=503), "unknown", "error", "503"),
        (Answer(b"no", 404), "error", "error", "404"),
        (Answer(b"<html/>", headers={"Content-Type": "text/html"}), "ok", "error", "not a SOAP envelope"),
        (answer("<a>" * 150 + "</a>" * 150), "ok", "error", "too deeply"),
        (envelope('<r><a href="#a"/></r><m id="a"><a href="#a"/><a href="#a"/></m>'), "ok", "error", "too deeply"),
    ],
)
async def test_what_each_reply_proves(upstream, order, reply, write, read, said):
    action = await (await order(wsdl(), reply))(text="a")
    assert (action.status, said in action.summary, len(upstream.received)) == (write, True, 1)
    assert (await (await order(wsdl(), reply, risk="read"))(text="b")).status == read


async def test_entities_in_a_reply_are_not_read(upstream, order, tmp_path):
    (tmp_path / "private.txt").write_text("hidden-text")
    doctype = f'<!DOCTYPE e SYSTEM "{upstream.url}/dtd" [<!ENTITY x SYSTEM "{(tmp_path / "private.txt").as_uri()}">]>'
    action = await (await order(wsdl(), answer("<result>&x;</result>", before=doctype), risk="read"))(text="a")
    assert (action.status, "hidden-text" in action.summary, upstream.got("dtd")) == ("error", False, [])


async def test_attachments_become_artifacts(order):
    parts = b"text/xml\r\n\r\n" + answer("<result>好</result>").body, b"image/png\r\n\r\n\x89PNG\r\n\xff"
    body = b"".join(b"--edge\r\nContent-Type: " + part + b"\r\n" for part in parts) + b"--edge--\r\n"
    reply = Answer(body, headers={"Content-Type": "multipart/related; boundary=edge"})
    action = await (await order(wsdl(), reply))(text="a")
    assert (action.output, [each["size"] for each in action.artifacts]) == ("好", [7])
