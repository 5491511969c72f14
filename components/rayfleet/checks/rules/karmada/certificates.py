"""The certificates that the karmada chart is given in custom mode."""

from collections.abc import Iterator

from rayfleet.checks.field import Field
from rayfleet.checks.model.accessors import known, namespace_of
from rayfleet.checks.model.karmada.control_plane import host_values
from rayfleet.checks.rule import Fault, error, rule
from rayfleet.checks.scope import HELM_RELEASE, Scope, Subject
from rayfleet.wording import listed

_PARTS = ("caCrt", "caKey", "crt", "key", "frontProxyCaCrt", "frontProxyCrt", "frontProxyKey")
_SERVER, _CLIENT = "1.3.6.1.5.5.7.3.1", "1.3.6.1.5.5.7.3.2"
_USAGES = {_SERVER: "server usage", _CLIENT: "client usage"}


@rule("karmada/custom-certificates", HELM_RELEASE)
def custom_certificates(subject: Subject, scope: Scope) -> Iterator[Fault]:
    """Custom certificates are complete PEM text, with the subjects and names that Karmada uses.

    One leaf serves the API server, etcd and the webhook, and is also their administrator's
    client certificate. The front proxy's leaf is a client named front-proxy-client.
    """
    values = host_values(subject)
    if values is None or values["certs"]["mode"].text() != "custom":
        return
    custom = values["certs"]["custom"]
    if missing := [part for part in _PARTS if not custom[part].raw]:
        yield error(custom, f"certs.custom lacks {listed(missing)}.", "Set all seven.")
    for part in _PARTS:
        if known(custom[part]) and "-----BEGIN" not in custom[part].raw:
            yield error(custom[part], f"{part} is not PEM text.", "Pass it without base64.")
    namespace, domain = namespace_of(subject), known(values["clusterDomain"]) or "cluster.local"
    hosts = [
        f"karmada-apiserver.{namespace}.svc.{domain}",
        f"karmada-webhook.{namespace}.svc",
        f"etcd-client.{namespace}.svc.{domain}",
    ]
    yield from _leaf_faults(custom["crt"], ["O=system:masters"], (_SERVER, _CLIENT), hosts)
    yield from _leaf_faults(custom["frontProxyCrt"], ["CN=front-proxy-client"], (_CLIENT,), [])


def _leaf_faults(
    at: Field, subject: list[str], usages: tuple[str, ...], hosts: list[str]
) -> Iterator[Fault]:
    if "-----BEGIN" not in known(at):
        return
    # Slow to import, and seldom needed.
    from cryptography import x509

    try:
        leaf = x509.load_pem_x509_certificate(at.raw.encode())
        extensions = [extension.value for extension in leaf.extensions]
    except ValueError:
        yield error(at, "This is not a certificate.", "Pass a PEM certificate.")
        return
    lacks = [part for part in subject if part not in (a.rfc4514_string() for a in leaf.subject)]
    names: list[str] = []
    for extension in extensions:
        if isinstance(extension, x509.ExtendedKeyUsage):
            allowed = {usage.dotted_string for usage in extension}
            lacks += [_USAGES[usage] for usage in usages if usage not in allowed]
        elif isinstance(extension, x509.SubjectAlternativeName):
            names = extension.get_values_for_type(x509.DNSName)
    lacks += [f"the name {h}" for h in hosts if not {h, f"*.{h.partition('.')[2]}"} & set(names)]
    if lacks:
        yield error(at, f"The certificate lacks {listed(lacks)}.", "Issue it again with those.")
