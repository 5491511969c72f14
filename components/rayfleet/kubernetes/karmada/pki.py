"""Issues and renews the control plane's certificates."""

import base64
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from rayfleet.render.karmada.control_plane import CHART_PARTS
from rayfleet.render.karmada.names import SYSTEM_NAMESPACE
from rayfleet.render.karmada.volcano_global import WEBHOOK_HOST

_IN_BASE64 = ("caCrt", "crt", "key")
PARTS = (
    *CHART_PARTS,
    *(f"{part}Data" for part in _IN_BASE64),
    *("globalCrt", "globalKey", "encryptionKey", "revision"),
)

_AUTHORITY_LIFE, _LEAF_LIFE, _RENEW_WITHIN = (timedelta(days=365 * n) for n in (30, 5, 1))
_SERVER, _CLIENT = ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH
_AUTHORITIES = {"ca": "CN=karmada", "frontProxyCa": "CN=front-proxy-ca"}


@dataclass(frozen=True)
class _Leaf:
    certificate: str
    key: str
    authority: str
    subject: str
    usages: tuple[x509.ObjectIdentifier, ...]
    hosts: tuple[str, ...] = ()


_HOSTS = (
    "kubernetes.default.svc",
    f"*.{SYSTEM_NAMESPACE}.svc",
    f"*.{SYSTEM_NAMESPACE}.svc.cluster.local",
    f"*.etcd.{SYSTEM_NAMESPACE}.svc.cluster.local",
    "localhost",
)
_LEAVES = (
    # The chart uses this one for every server, and as the administrator.
    _Leaf("crt", "key", "ca", "CN=system:admin,O=system:masters", (_SERVER, _CLIENT), _HOSTS),
    _Leaf("frontProxyCrt", "frontProxyKey", "frontProxyCa", "CN=front-proxy-client", (_CLIENT,)),
    _Leaf("globalCrt", "globalKey", "ca", "CN=volcano-global", (_SERVER,), (WEBHOOK_HOST,)),
)


def issue(old: Mapping[str, str], now: datetime | None = None) -> dict[str, str]:
    """Issues new leaf certificates, and keeps every authority and private key that `old` has.

    The keys must stay: the administrator's also signs the agents' tokens, and the encryption key
    decrypts the Secrets in etcd.
    """
    now = now or datetime.now(UTC)
    parts = dict(old)
    for name, subject in _AUTHORITIES.items():
        if f"{name}Crt" not in parts:
            parts[f"{name}Key"] = _new_key()
            parts[f"{name}Crt"] = _authority(subject, parts[f"{name}Key"], now)
    for leaf in _LEAVES:
        parts.setdefault(leaf.key, _new_key())
        parts[leaf.certificate] = _certificate(leaf, parts, now)
    parts.setdefault("encryptionKey", base64.b64encode(secrets.token_bytes(32)).decode())
    encoded = {
        f"{part}Data": base64.b64encode(parts[part].encode()).decode() for part in _IN_BASE64
    }
    return parts | encoded | {"revision": f"issued-{now:%Y%m%d-%H%M%S}"}


def needs_renewal(parts: Mapping[str, str], now: datetime | None = None) -> bool:
    expiry = x509.load_pem_x509_certificate(parts["crt"].encode()).not_valid_after_utc
    return expiry - (now or datetime.now(UTC)) < _RENEW_WITHIN


def _authority(subject: str, key: str, now: datetime) -> str:
    signs_certificates = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
    builder = (
        _builder(subject, key, now, _AUTHORITY_LIFE)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
    )
    return _sign(builder, subject, key)


def _certificate(leaf: _Leaf, parts: Mapping[str, str], now: datetime) -> str:
    builder = _builder(leaf.subject, parts[leaf.key], now, _LEAF_LIFE)
    builder = builder.add_extension(x509.ExtendedKeyUsage(leaf.usages), critical=False)
    if leaf.hosts:
        names = [*map(x509.DNSName, leaf.hosts), x509.IPAddress(ip_address("127.0.0.1"))]
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    return _sign(builder, _AUTHORITIES[leaf.authority], parts[f"{leaf.authority}Key"])


def _builder(subject: str, key: str, now: datetime, life: timedelta) -> x509.CertificateBuilder:
    public = _load_key(key).public_key()
    return x509.CertificateBuilder(
        subject_name=x509.Name.from_rfc4514_string(subject),
        public_key=public,
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),
        not_valid_after=now + life,
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)


def _sign(builder: x509.CertificateBuilder, issuer: str, issuer_key: str) -> str:
    key = _load_key(issuer_key)
    identifier = x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key())
    builder = builder.issuer_name(x509.Name.from_rfc4514_string(issuer))
    certificate = builder.add_extension(identifier, critical=False).sign(key, hashes.SHA256())
    return certificate.public_bytes(serialization.Encoding.PEM).decode()


def _new_key() -> str:
    key = ec.generate_private_key(ec.SECP256R1())
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL)
    return key.private_bytes(*form, serialization.NoEncryption()).decode()


def _load_key(text: str) -> ec.EllipticCurvePrivateKey:
    key = serialization.load_pem_private_key(text.encode(), None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key
