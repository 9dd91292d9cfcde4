"""The files in sidecar/deploy, as far as they can be tested without a cluster."""

import importlib.util
import json
from pathlib import Path

import pytest
import yaml

from tests.support.needs import require
from tests.support.redis_server import RedisServer
from tests.support.sidecar import Sidecar, toollatch
from toollatch.codec._http2 import library_missing

DEPLOY = Path(__file__).parents[3] / "sidecar/deploy"
RESOURCES = {
    resource["kind"]: resource
    for path in sorted(DEPLOY.glob("kubernetes/*.yaml"))
    for resource in yaml.safe_load_all(path.read_text())
}


def pod(kind):
    return RESOURCES[kind]["spec"]["template"]["spec"]


@pytest.mark.parametrize("kind", RESOURCES)
@pytest.mark.parametrize("oldest", [True, False], ids=["oldest", "newest"])
def test_resources_fit_the_kubernetes_schema(kind, oldest):
    require(importlib.util.find_spec("kubernetes_validate"), "needs: pip install --group deploy")
    from kubernetes_validate.utils import ValidationError, latest_version, validate

    version = "1.29" if oldest else latest_version()
    validate(RESOURCES[kind], version, strict=True)
    with pytest.raises(ValidationError):
        validate({**RESOURCES[kind], "mistyped": 1}, version, strict=True)


def test_no_file_turns_protection_off():
    for path in filter(Path.is_file, DEPLOY.rglob("*")):
        text = path.read_text().lower().replace("_", "-")
        assert "insecure" not in text and "accept-loss" not in text


def test_the_pods_commands_work_together(tmp_path):
    """Runs their own arguments and probes, with free ports and temporary folders put in."""
    require(not library_missing(), "the fast lane needs libnghttp2")
    [valkey], [container] = pod("StatefulSet")["containers"], pod("Deployment")["initContainers"]
    settings = dict(zip(valkey["args"][::2], valkey["args"][1::2], strict=True))
    host = f"{RESOURCES['Service']['metadata']['name']}:{settings.pop('--port')}"
    del settings["--dir"]
    for name, text in RESOURCES["ConfigMap"]["data"].items():
        (tmp_path / name).write_text(text)

    (tmp_path / "token").write_text("operator")
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}

    stand_ins = {
        "$(VALKEY_PASSWORD)": "secret",
        mounts["operator"]: str(tmp_path),
        mounts["rules"]: str(tmp_path),
        ":50051": ":0",
        ":50052": ":0",
    }

    def localised(value):
        text = json.dumps(value)
        for original, stand_in in stand_ins.items():
            text = text.replace(original, stand_in)
        return json.loads(text)

    store_args = localised([word for setting in settings.items() for word in setting])
    with RedisServer(*store_args, password="secret") as store:
        stand_ins[host] = f"127.0.0.1:{store.port}"
        env = localised({entry["name"]: entry.get("value", "") for entry in container["env"]})
        assert f"@127.0.0.1:{store.port}/" in env["TOOLLATCH_STATE"]
        command, *args = localised(container["args"])
        assert command == "serve"
        with Sidecar(*args, state=None, env=env) as sidecar:
            env["TOOLLATCH_ADDRESS"] = sidecar.fast_address
            for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
                _, *args = container[probe]["exec"]["command"]
                assert toollatch(*args, env=env).stdout == "SERVING\n"
            assert toollatch("admit", "c", "get_invoice", env=env).returncode == 0
            assert "operator's token" in toollatch("delete", "c", env=env).stderr
            as_operator = ["--token-file", tmp_path / "token"]
            assert toollatch("reset", "c", "--all", *as_operator, env=env).returncode == 0
        assert store.client().dbsize() > 0
