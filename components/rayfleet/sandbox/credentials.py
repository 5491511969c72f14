"""The sandbox's own certificate authority, keys and token."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from rayfleet.sandbox.folders import write_private
from rayfleet.sandbox.ports import LOOPBACK
from rayfleet.sandbox.real.network import API_SERVER_ADDRESS, API_SERVICE_ADDRESS

CLIENT_NAME = "rayfleet sandbox"

_AUTHORITY = "rayfleet sandbox authority"
_LIFETIME = timedelta(days=3650)


@dataclass(frozen=True)
class Credentials:
    folder: Path

    @property
    def authority(self) -> Path:
        return self.folder / "ca.crt"

    @property
    def certificate(self) -> Path:
        """The certificate of every server. API servers also present it to etcd and kubelets."""
        return self.folder / "loopback.crt"

    @property
    def key(self) -> Path:
        return self.folder / "loopback.key"

    @property
    def service_account_key(self) -> Path:
        return self.folder / "service-accounts.key"

    @property
    def token_file(self) -> Path:
        return self.folder / "tokens.csv"

    def token(self) -> str:
        return self.token_file.read_text().partition(",")[0]

    def ensure(self) -> None:
        if self.token_file.exists():
            return
        authority, server, accounts = (ec.generate_private_key(ec.SECP256R1()) for _ in range(3))
        write_private(self.authority, _sign(_authority_draft(authority), authority))
        write_private(self.certificate, _sign(_server_draft(server), authority))
        write_private(self.key, _key_text(server))
        write_private(self.service_account_key, _key_text(accounts))
        write_private(self.token_file, f"{secrets.token_hex(32)},admin,admin,system:masters\n")


def _authority_draft(key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    signs_certificates = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
    return (
        _draft(_AUTHORITY, key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
    )


def _server_draft(key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    addresses = (LOOPBACK, API_SERVER_ADDRESS, API_SERVICE_ADDRESS)
    hosts = ("localhost", "kubernetes.default", "kubernetes.default.svc")
    names = [*map(x509.IPAddress, map(ip_address, addresses)), *map(x509.DNSName, hosts)]
    usages = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    return (
        _draft(CLIENT_NAME, key)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.ExtendedKeyUsage(usages), critical=False)
    )


def _draft(subject: str, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return x509.CertificateBuilder(
        issuer_name=_name(_AUTHORITY),
        subject_name=_name(subject),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),
        not_valid_after=now + _LIFETIME,
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _sign(draft: x509.CertificateBuilder, authority: ec.EllipticCurvePrivateKey) -> str:
    issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.public_key())
    certificate = draft.add_extension(issuer, critical=False).sign(authority, hashes.SHA256())
    return certificate.public_bytes(serialization.Encoding.PEM).decode()


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _key_text(key: ec.EllipticCurvePrivateKey) -> str:
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    ).decode()
