"""Reading a WSDL, and the tools that come of it."""

from contextlib import closing

import pytest

from agent_reach.core.errors import ConfigError
from support.soap import ECHO, answer, element, wrapper, wsdl
from support.upstream import Answer, Upstream

NOWHERE = "http://127.0.0.1:9/soap"
ENTRY = {"wsdl": "shop.wsdl", "endpoint": NOWHERE}
REPLY = wrapper("OrderResponse")


def imported(reach):
    return {tool["name"]: tool for tool in reach.tools() if not tool["name"].startswith("reach_")}


async def test_the_schema_comes_from_the_xsd(open_reach, tmp_path):
    types = f"""
    <xs:simpleType name="Speed"><xs:restriction base="xs:string">
      <xs:enumeration value="A">
        <xs:annotation><xs:documentation>空运</xs:documentation></xs:annotation>
      </xs:enumeration>
      <xs:enumeration value="S"/>
    </xs:restriction></xs:simpleType>
    <xs:complexType name="Tree">
      <xs:sequence>{element("child", "t:Tree", 'minOccurs="0"')}</xs:sequence></xs:complexType>
    """
    sku = r"""<xs:element name="sku"><xs:annotation><xs:documentation>货号</xs:documentation></xs:annotation>
      <xs:simpleType><xs:restriction base="xs:string"><xs:maxLength value="8"/><xs:pattern value="\d+"/>
      </xs:restriction></xs:simpleType></xs:element>"""
    members = (
        sku,
        element("speed", "t:Speed", 'minOccurs="0"'),
        element("days", "xs:date", 'maxOccurs="3"'),
        element("n", "xs:positiveInteger", 'nillable="true"'),
        element("tree", "t:Tree", 'minOccurs="0"'),
    )
    (tmp_path / "shop.wsdl").write_text(wsdl(types + wrapper("Order", *members) + REPLY), "utf-8")
    reach = await open_reach({**ENTRY, "prefix": "oms_"})
    tool = imported(reach)["oms_Order"]
    schema = tool["inputSchema"]
    assert "创建订单" in tool["description"]
    assert schema["required"] == ["sku", "days"]
    fields = schema["properties"]
    assert fields["sku"] == {"type": "string", "maxLength": 8, "pattern": r"^(?:\d+)$", "description": "货号"}
    assert fields["speed"]["enum"] == ["A", "S"]
    assert fields["days"] == {
        "type": "array",
        "items": {"type": "string", "format": "date"},
        "minItems": 1,
        "maxItems": 3,
    }
    assert fields["n"] == {"type": ["integer", "null"], "minimum": 1}
    args = {"sku": 12, "days": "2031年3月4日", "speed": "空运", "tree": {"child": {"child": {}}}}
    action = await reach.call("oms_Order", args)
    assert (action.status, action.args) == ("pending", {**args, "sku": "12", "days": ["2031-03-04"], "speed": "A"})


@pytest.mark.parametrize(
    ("declared", "codec"),
    [("UTF-8", "utf-8-sig"), ("GBK", "gbk"), ("UTF-16", "utf-16"), ("UTF-8", "utf-16"), ("utf-16", "utf-8")],
)
async def test_it_is_read_as_people_save_it(open_reach, tmp_path, declared, codec):
    text = f'<?xml version="1.0" encoding="{declared}"?>\n{wsdl()}'
    (tmp_path / "shop.wsdl").write_bytes(text.replace("\n", "\r\n").encode(codec))
    assert "创建订单" in imported(await open_reach(ENTRY))["Order"]["description"]


async def test_a_declared_tool_uses_the_wsdls_address_and_files_beside_it(upstream, open_reach, tmp_path):
    (tmp_path / "类型").mkdir()
    (tmp_path / "类型/a b.xsd").write_text(
        f'<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:shop">{ECHO}</xs:schema>'
    )
    document = wsdl('<xs:include schemaLocation="类型/a%20b.xsd"/>', address=f"{upstream.url}/soap")
    (tmp_path / "shop.wsdl").write_text(document, "utf-8")
    upstream.answer("soap", answer("<result>done</result>"))
    execution = {"channel": "soap", "wsdl": "shop.wsdl", "operation": "Order", "credential": "k"}
    tool = {"name": "order", "risk": "read", "execution": execution}
    reach = await open_reach(tool, credentials={"k": {"bearer": "a-long-token"}})
    assert (await reach.call("order", {"text": "a"})).output == "done"
    assert upstream.received[0].headers["Authorization"] == "Bearer a-long-token"
    assert [(await reach.call("order", args)).status for args in ({}, {"text": "a", "b": 1})] == ["param_error"] * 2


@pytest.mark.parametrize("location", ["../outside.xsd", "link.xsd", "{folder}/outside.xsd", "{url}/a.xsd"])
async def test_nothing_else_is_read(upstream, open_reach, tmp_path, location):
    (tmp_path / "outside.xsd").write_text('<schema xmlns="http://www.w3.org/2001/XMLSchema"/>')
    (tmp_path / "in").mkdir()
    (tmp_path / "in/link.xsd").symlink_to(tmp_path / "outside.xsd")
    reference = f'<xs:import namespace="urn:b" schemaLocation="{location.format(folder=tmp_path, url=upstream.url)}"/>'
    (tmp_path / "in/shop.wsdl").write_text(wsdl(reference + ECHO), "utf-8")
    with pytest.raises(ConfigError, match="only files beside it"):
        await open_reach({**ENTRY, "wsdl": "in/shop.wsdl"})
    assert upstream.received == []


async def test_the_gateways_own_files_are_not_read(open_reach, tmp_path):
    reference = '<xs:import namespace="urn:b" schemaLocation="config.yaml"/>'
    (tmp_path / "shop.wsdl").write_text(wsdl(reference + ECHO), "utf-8")
    with pytest.raises(ConfigError, match="the gateway's own files"):
        await open_reach({**ENTRY, "wsdl": "shop.wsdl"})


@pytest.mark.parametrize(
    ("text", "keys", "said"),
    [
        (wsdl(), {"wsdl": "other.wsdl"}, "other.wsdl: cannot be read"),
        (wsdl(), {"endpoint": None}, "endpoint: is required"),
        (wsdl(), {"port": "Mian"}, 'did you mean "Main"'),
        (wsdl(), {"overrides": {"order": {}}}, 'did you mean "Order"'),
        (wsdl(), {"soap_headers": {"Login": {}}}, 'header named "Login"'),
        (wsdl()[:300], {}, "not valid XML"),
        ("<html/>", {}, "not a WSDL"),
        (wsdl(wrapper("Order", element("a", "t:Lacking")) + REPLY), {}, "Lacking"),
        ('<!DOCTYPE d [<!ENTITY x SYSTEM "config.yaml">]>' + wsdl().replace("创建订单", "&x;"), {}, "entities"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
async def test_mistakes_stop_start_up(open_reach, tmp_path, text, keys, said):
    (tmp_path / "shop.wsdl").write_text(text, "utf-8")
    with pytest.raises(ConfigError, match=said):
        await open_reach({**ENTRY, **keys})


async def test_a_tool_registered_over_http_reads_only_the_configurations_folder(open_api, upstream, tmp_path):
    (tmp_path / "shop.wsdl").write_text(wsdl(), "utf-8")
    admin = (await open_api()).client("ada")

    async def register(name):
        execution = {"channel": "soap", "operation": "Order", **ENTRY, "wsdl": name}
        return await admin.put("/v1/tools/order", json={"name": "order", "execution": execution})

    assert (await register("shop.wsdl")).is_success
    for other in ("../shop.wsdl", f"{upstream.url}/shop?wsdl"):
        assert "configuration's folder" in (await register(other)).text
    assert upstream.received == []


def served(text, codec="utf-8"):
    return Answer(f'<?xml version="1.0" encoding="{codec}"?>{text}'.encode(codec), headers={"Content-Type": "text/xml"})


async def test_a_url_is_fetched_once_with_the_schemas_of_its_origin(upstream, open_reach):
    types = f'<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:shop">{ECHO}</xs:schema>'
    document = wsdl('<xs:include schemaLocation="types?xsd=a%26b"/>', address=f"{upstream.url}/soap")
    upstream.answer("old", Answer(b"", 302, {"Location": "/shop/main?wsdl"}))
    upstream.answer("shop", served(document, "gbk"), served(types))
    upstream.answer("soap", answer("<result>done</result>"))
    url = f"{upstream.url}/old?wsdl"
    declared = {"name": "order", "risk": "read", "execution": {"channel": "soap", "wsdl": url, "operation": "Order"}}
    reach = await open_reach({"wsdl": url}, declared)
    assert "创建订单" in imported(reach)["Order"]["description"]
    assert (await reach.call("order", {"text": "a"})).output == "done"
    assert [got.target for got in upstream.got("shop")] == ["/shop/main?wsdl", "/shop/types?xsd=a%26b"]


@pytest.mark.parametrize("location", ["{url}/a.xsd", "file://{folder}/config.yaml"])
async def test_a_url_refers_to_nothing_outside_its_origin(upstream, open_reach, tmp_path, location):
    with closing(Upstream()) as other:
        location = location.format(url=other.url, folder=tmp_path)
        upstream.answer("shop", served(wsdl(f'<xs:import namespace="urn:b" schemaLocation="{location}"/>{ECHO}')))
        with pytest.raises(ConfigError, match="outside the document's origin") as raised:
            await open_reach({**ENTRY, "wsdl": f"{upstream.url}/shop?key=hidden".replace("//", "//li:hidden@")})
    assert other.received == [] and "hidden" not in str(raised.value)
