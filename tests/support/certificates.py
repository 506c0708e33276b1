"""Certificates for servers and clients on loopback."""

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def issue(folder, name, authority=None):
    key = ec.generate_private_key(ec.SECP256R1())
    now = datetime.datetime.now(datetime.UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    day = datetime.timedelta(days=1)
    issuer, signer = authority or (subject, key)
    draft = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    for extension, critical in [
        (x509.BasicConstraints(ca=authority is None, path_length=None), True),
        (x509.KeyUsage(True, *[False] * 4, authority is None, *[False] * 3), True),
        (x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False),
        (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
        (x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False),
    ]:
        draft = draft.add_extension(extension, critical)
    pem = serialization.Encoding.PEM
    form = serialization.PrivateFormat.PKCS8
    lock = serialization.BestAvailableEncryption(b"key-phrase") if name == "mei" else serialization.NoEncryption()
    (folder / f"{name}.pem").write_bytes(draft.sign(signer, hashes.SHA256()).public_bytes(pem))
    (folder / f"{name}.key").write_bytes(key.private_bytes(pem, form, lock))
    return subject, key
