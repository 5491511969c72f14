"""A launch template's user data: settings for nodeadm, and the script that sets up MIG.

EKS merges its own bootstrap data in, so this holds only what differs from the defaults.
"""

import base64
import json

from rayfleet.render.bundle import Data
from rayfleet.render.nodes import used_nvme_gb
from rayfleet.render.patch import merged
from rayfleet.spec.node_pool import NodePoolSpec

MAX_USER_DATA_BYTES = 16384

# Fixed, because any change of the text rolls every node.
_BOUNDARY = "RAYFLEET"

# Slices do not survive a reboot, so a unit makes them at every boot, before the kubelet starts.
# An A100 in a virtual machine enters MIG mode only by a reboot.
_MIG_SCRIPT = """#!/bin/bash
set -euo pipefail
cat > /usr/local/sbin/rayfleet-mig <<'SCRIPT'
#!/bin/bash
set -euo pipefail
nvidia-smi -mig 1 || true
modes=$(nvidia-smi --query-gpu=mig.mode.current --format=csv,noheader)
if grep -qv Enabled <<< "$modes"; then
  [ ! -e /var/lib/rayfleet-mig-rebooted ] || exit 1
  touch /var/lib/rayfleet-mig-rebooted
  systemctl --no-block reboot
  exit 1
fi
devices=$(nvidia-smi -L)
grep -q MIG <<< "$devices" || nvidia-smi mig -cgi {profiles} -C
SCRIPT
chmod +x /usr/local/sbin/rayfleet-mig
cat > /etc/systemd/system/rayfleet-mig.service <<'UNIT'
[Unit]
After=nvidia-kmod-load.service nvidia-fabricmanager.service
Before=kubelet.service
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/local/sbin/rayfleet-mig
[Install]
RequiredBy=kubelet.service
UNIT
systemctl enable rayfleet-mig.service
"""


def user_data(pool: NodePoolSpec) -> str | None:
    """The MIME document in base64, or None if the pool needs none."""
    text = user_data_text(pool, raid=bool(used_nvme_gb(pool)))
    return text and base64.b64encode(text.encode()).decode()


def user_data_text(pool: NodePoolSpec, *, raid: bool) -> str | None:
    parts = []
    config: Data = {"instance": {"localStorage": {"strategy": "RAID0"}}} if raid else {}
    if config := merged(config, pool.node_config):
        body = {"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": config}
        parts.append(("application/node.eks.aws", json.dumps(body, sort_keys=True) + "\n"))
    if pool.mig:
        profiles = ",".join([pool.mig.profile] * (pool.mig_slices or 1))
        parts.append(("text/x-shellscript", _MIG_SCRIPT.format(profiles=profiles)))
    if not parts:
        return None
    text = f'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="{_BOUNDARY}"\n\n'
    text += "".join(f"--{_BOUNDARY}\nContent-Type: {kind}\n\n{body}\n" for kind, body in parts)
    return f"{text}--{_BOUNDARY}--\n"
