"""The TypeScript package and the Go module, as the manual installs and uses them."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.sidecar import TOOLLATCH, Sidecar
from toollatch import Client, Outcome

ROOT = Path(__file__).parents[3]
PACKAGE = ROOT / "clients/typescript"
OLDEST_SDK = "ai@6.0.347"
TSC = "npx tsc --strict --skipLibCheck --module nodenext --target es2023 --types node"

TYPESCRIPT_GIVEN = """
import { Script, Shop } from "./agent.js";
const address = process.argv[2];
const model = new Script(["sign_in"], ["pay", { invoice: 7 }], ["refund", { invoice: 7 }]);
const { tools } = new Shop();
const ask = async (call: { toolName: string }) => call.toolName === "refund";
"""
LANGCHAIN_GIVEN = """
import { Client } from "toollatch";
import { Script, Shop } from "./langchain-agent.js";
const client = new Client(process.argv[2]);
const model = new Script(["pay", { invoice: 7 }], ["refund", { invoice: 7 }]);
const tools = Object.values(new Shop().tools);
const ask = async (call: { name: string }) => call.name === "refund";
"""
GO_PROGRAM = """package main
import ("context"; "errors"; "fmt"; "os"; "strings"; "toollatch")
var tools, nameOf = []string{"sign_in", "pay"}, strings.Clone
func pay(context.Context, string) (string, error) { return "paid", nil }
func main() { if err := run(context.Background()); err != nil { panic(err) } }
func run(ctx context.Context) error {
%s
fmt.Println(visible, result)
return nil
}
"""


def run(folder, command, *arguments):
    path = f"{Path(TOOLLATCH).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [*command.split(), *arguments],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder, *packages):
    run(folder, "npm install --ignore-scripts --no-audit --no-fund", *packages)


def code_in(page, language):
    text = (ROOT / "docs/reference" / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)


def typescript_code():
    """The page's code before its section on LangChain.js, and in it."""
    blocks = code_in("typescript.md", "ts")
    at = next(at for at, block in enumerate(blocks) if "toollatch/langchain" in block)
    return "".join(blocks[:at]), "".join(blocks[at:])


def pinned(*names):
    versions = json.loads((PACKAGE / "package.json").read_text())["devDependencies"]
    return [f"{name}@{versions[name]}" for name in (*names, "zod", "typescript", "@types/node")]


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")
    run(PACKAGE, "npm pack --pack-destination", folder)
    [file] = folder.iterdir()
    return file


@pytest.fixture(scope="module")
def with_sdk(tmp_path_factory, packed):
    folder = tmp_path_factory.mktemp("with-sdk")
    (folder / "package.json").write_text('{"type": "module"}')
    install(folder, packed, OLDEST_SDK, *pinned())
    helpers = ("agent.js", "agent.d.ts", "scenarios.js", "scenarios.d.ts", "sidecar.js")
    for name in (*helpers, "ai.test.js", "prompts.test.js"):
        shutil.copy(PACKAGE / "dist/test" / name, folder)
    return folder


def test_the_packed_file_runs_in_an_empty_project(tmp_path, packed):
    (tmp_path / "package.json").write_text("{}")
    install(tmp_path, packed)
    assert not (tmp_path / "node_modules/ai").exists()
    assert not (tmp_path / "node_modules/langchain").exists()
    program = "const address = process.argv[2];\n" + code_in("typescript.md", "ts")[0]
    (tmp_path / "main.mjs").write_text(program)
    with Sidecar() as sidecar:
        visible, refusal = run(tmp_path, "node main.mjs", sidecar.address).splitlines()
    assert visible == "[ 'sign_in' ]"
    assert "First call 'sign_in'" in refusal


def test_the_typescript_page_compiles_pays_and_refunds(with_sdk):
    (with_sdk / "page.ts").write_text(TYPESCRIPT_GIVEN + typescript_code()[0])
    run(with_sdk, TSC, "page.ts")
    with Sidecar() as sidecar, Client(sidecar.address) as client:
        run(with_sdk, "node page.js", sidecar.address)
        runs = [(each.tool, each.outcome) for each in client.conversation("c-42").history()]
    assert runs == [(tool, Outcome.SUCCEEDED) for tool in ("sign_in", "pay", "refund")]


def test_the_langchain_section_compiles_pays_and_refunds(tmp_path, packed):
    (tmp_path / "package.json").write_text('{"type": "module"}')
    install(tmp_path, packed, *pinned("langchain", "@langchain/core", "@langchain/langgraph"))
    for name in ("langchain-agent.js", "langchain-agent.d.ts", "scenarios.d.ts"):
        shutil.copy(PACKAGE / "dist/test" / name, tmp_path)
    (tmp_path / "page.ts").write_text(LANGCHAIN_GIVEN + typescript_code()[1])
    run(tmp_path, TSC, "page.ts")
    with Sidecar() as sidecar, Client(sidecar.address) as client:
        client.register([{"name": "pay"}, {"name": "refund", "needsApproval": True}])
        run(tmp_path, "node page.js", sidecar.address)
        runs = [(each.tool, each.outcome) for each in client.conversation("c-42").history()]
    assert runs == [(tool, Outcome.SUCCEEDED) for tool in ("pay", "refund")]


def test_the_adapter_passes_its_scenarios_on_the_oldest_sdk(with_sdk):
    report = run(with_sdk, "node --test --test-reporter spec ai.test.js prompts.test.js")
    assert int(re.search(r" pass (\d+)$", report, re.M)[1]) > 100


def test_the_go_page_runs_in_a_new_module(tmp_path):
    [code] = code_in("go.md", "go")
    program = GO_PROGRAM % code.replace("toollatch.DefaultAddress", "os.Args[1]")
    (tmp_path / "main.go").write_text(program)
    run(tmp_path, "go mod init example.com/page")
    for command in code_in("go.md", "sh")[0].splitlines():
        run(tmp_path, command.replace("path/to/clone", str(ROOT)))
    with Sidecar() as sidecar, Client(sidecar.address) as client:
        client.register([{"name": "pay"}])
        assert run(tmp_path, "go run .", sidecar.address) == "[pay] paid\n"


@pytest.mark.parametrize("folder", ["clients/typescript", "examples/typescript"])
def test_a_lock_file_names_no_registry(folder):
    packages = json.loads((ROOT / folder / "package-lock.json").read_text())["packages"]
    assert not [name for name, entry in packages.items() if "://" in entry.get("resolved", "")]
