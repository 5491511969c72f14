"""Failures to reach an API server, against a TLS server on loopback."""

import base64
import json
import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from urllib3.util import ssl_

from rayfleet.live.api import ApiServer, ForbiddenError, UnreachableError, UntrustedError


def old_style_certificates():
    """The authority, and the server's certificate and key. They lack the key identifiers that
    strict checking asks for, as those of older clusters do."""
    authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    now, name = datetime.now(UTC), x509.Name.from_rfc4514_string

    def issue(subject, own_key, extension):
        span = now - timedelta(days=1), now + timedelta(days=1)
        draft = x509.CertificateBuilder(
            name("CN=ca"), name(subject), own_key.public_key(), 1, *span
        )
        signed = draft.add_extension(extension, False).sign(authority_key, hashes.SHA256())
        return signed.public_bytes(serialization.Encoding.PEM)

    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    server = issue("CN=api", key, x509.SubjectAlternativeName([x509.DNSName("api")]))
    return (
        issue("CN=ca", authority_key, x509.BasicConstraints(True, None)),
        server + key.private_bytes(*form, serialization.NoEncryption()),
    )


class AnswersWithTheName(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(int(self.path.partition("?")[0].rpartition("/")[2]))
        self.end_headers()
        self.wfile.write(json.dumps({"path": self.path}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    authority, identity = old_style_certificates()
    path = tmp_path_factory.mktemp("tls") / "identity"
    path.write_bytes(identity)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    with HTTPServer(("127.0.0.1", 0), AnswersWithTheName) as server:
        server.socket, server.authority = context.wrap_socket(server.socket, True), authority
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def api_of(server, authority=None):
    cluster = {
        "server": f"https://127.0.0.1:{server.server_port}",
        "tls-server-name": "api",
        "certificate-authority-data": base64.b64encode(authority or server.authority).decode(),
    }
    kubeconfig = {
        "clusters": [{"name": "a", "cluster": cluster}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
    }
    return ApiServer(json.dumps(kubeconfig), "a")


def test_an_older_clusters_certificates_pass_under_the_defaults_of_python_3_13(server, monkeypatch):
    monkeypatch.setattr(ssl_, "sys", SimpleNamespace(version_info=(3, 13)))
    assert ssl_.create_urllib3_context().verify_flags & ssl.VERIFY_X509_STRICT

    assert api_of(server).get("v1", "Secret", "ml", "200")


def test_a_certificate_that_is_refused_is_named(server):
    with pytest.raises(UntrustedError, match=r"TLS .* certificate verify failed"):
        api_of(server, old_style_certificates()[0]).get("v1", "Secret", "ml", "200")


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        (("v1", "PersistentVolumeClaim", "ml"), "/api/v1/namespaces/ml/persistentvolumeclaims"),
        (("v1", "Namespace", None), "/api/v1/namespaces"),
        (("a.io/v1", "Ingress", "ml"), "/apis/a.io/v1/namespaces/ml/ingresses"),
        (("a.io/v1", "NetworkPolicy", ""), "/apis/a.io/v1/networkpolicies"),
    ],
)
def test_the_path_of_a_kind(server, kind, path):
    assert api_of(server).get(*kind, "200") == {"path": f"{path}/200"}
    assert api_of(server).get(*kind, "404") is None


@pytest.mark.parametrize(
    ("status", "error", "words"),
    [
        ("401", UnreachableError, "does not accept the credentials"),
        ("403", ForbiddenError, "may not get rayclusters"),
        ("503", UnreachableError, "answered 503"),
    ],
)
def test_a_refusal_in_plain_words(server, status, error, words):
    with pytest.raises(error, match=words):
        api_of(server).get("ray.io/v1", "RayCluster", "ml", status)
