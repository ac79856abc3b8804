"""A local certificate authority that can vouch only for the names it was made for, and its server certificate."""

import ipaddress
import os
import ssl
import tempfile
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from kogen_fake.hosts import LOCAL_HOSTS, PROVIDER_HOSTS
from kogen_fake.validation import InvalidInput

CA_FILE, CERTIFICATE_FILE, KEY_FILE = "ca.pem", "server.pem", "server-key.pem"
_DAYS = 365


class Tls(NamedTuple):
    context: ssl.SSLContext
    ca_pem: bytes


def write_certificates(folder: Path, extra_hosts: Iterable[str] = ()) -> None:
    """The authority's key is never written, so that nothing else can be signed with it."""
    names = [_general_name(host) for host in dict.fromkeys([*LOCAL_HOSTS, *PROVIDER_HOSTS, *extra_hosts])]
    ca_key, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    subtrees = [
        x509.IPAddress(ipaddress.ip_network(name.value)) if isinstance(name, x509.IPAddress) else name for name in names
    ]
    ca = (
        _builder("kogen-fake local CA", ca_key, ca_key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(x509.NameConstraints(permitted_subtrees=subtrees, excluded_subtrees=None), critical=True)
    )
    server = (
        _builder("kogen-fake server", key, ca_key)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
    )
    pem = serialization.Encoding.PEM
    key_pem = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text(f"/.gitignore\n/{CA_FILE}\n/{CERTIFICATE_FILE}\n/{KEY_FILE}\n")
    _write(folder / KEY_FILE, key_pem, 0o600)
    _write(folder / CERTIFICATE_FILE, server.sign(ca_key, hashes.SHA256()).public_bytes(pem), 0o644)
    _write(folder / CA_FILE, ca.sign(ca_key, hashes.SHA256()).public_bytes(pem), 0o644)


def load_certificates(folder: Path) -> Tls:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    try:
        ca_pem = (folder / CA_FILE).read_bytes()
        context.load_cert_chain(folder / CERTIFICATE_FILE, folder / KEY_FILE)
    except OSError as error:
        raise InvalidInput(str(folder), f"no usable certificates ({error.strerror}); run `kogen-fake certs`") from None
    return Tls(context, ca_pem)


@cache
def temporary_certificates() -> Tls:
    with tempfile.TemporaryDirectory() as folder:
        write_certificates(Path(folder))
        return load_certificates(Path(folder))


def _general_name(host: str) -> x509.DNSName | x509.IPAddress:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        if not all(label.replace("-", "").replace("_", "").isalnum() and label.isascii() for label in host.split(".")):
            raise InvalidInput("--name", f"{host!r} is not a host name or an IP address") from None
        return x509.DNSName(host)


def _builder(name: str, key: ec.EllipticCurvePrivateKey, ca_key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now, is_ca = datetime.now(UTC), key is ca_key
    usage = x509.KeyUsage(not is_ca, False, False, False, False, is_ca, is_ca, False, False)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)]))
        .issuer_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "kogen-fake local CA")]))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=_DAYS))
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()), critical=False)
    )


def _write(path: Path, data: bytes, mode: int) -> None:
    path.unlink(missing_ok=True)  # an old file would keep its mode
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(data)
