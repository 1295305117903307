"""Package managers get caches of the workspace's own, and keep what they could do before."""

import hashlib
import json
import os
import shutil

import pytest
from lab import outside
from real_work import pack, write

OWN = "/tmp/.cordon-cache"


def variables(lab, *flags, **env):
    done = lab.cordon("run", *map(lab.expand, flags), "--", "env",
                      env={name: lab.expand(value) for name, value in env.items()})
    assert done.returncode == 0, done.stderr
    return dict(line.split("=", 1) for line in done.stdout.splitlines())


def test_a_cache_lasts_belongs_to_one_workspace_and_is_cleaned(lab):
    assert lab.works('mkdir -p "$XDG_CACHE_HOME" && touch "$XDG_CACHE_HOME/kept"')
    is_kept = 'test -e "$XDG_CACHE_HOME/kept"'
    assert lab.works(is_kept)
    assert not lab.works(is_kept, "-C", lab.out)
    assert lab.cordon("clean").returncode == 0
    assert not lab.works(is_kept)
    assert list(lab.home.iterdir()) == []


@pytest.mark.parametrize("shared_tmp", [(), ("--write", "/tmp")])
def test_a_launch_that_may_only_read_cannot_poison_the_caches(lab, shared_tmp):
    reader = ("-P", ":read-only", *shared_tmp)
    theirs = variables(lab, *shared_tmp)["XDG_CACHE_HOME"]
    plant = f'mv {theirs} {theirs}.old; mkdir -p {theirs} && touch {theirs}/planted'
    assert lab.works('mkdir -p "$XDG_CACHE_HOME" && touch "$XDG_CACHE_HOME/planted"', *reader)
    assert not lab.works(plant, *reader)
    assert not lab.works(f"test -e {theirs}/planted", *shared_tmp)
    assert lab.works(plant, *shared_tmp)


def test_caches_stay_private_where_tmp_is_shared(lab):
    assert lab.works('mkdir -p "$XDG_CACHE_HOME"', "--write", "/tmp")
    assert variables(lab, "--write", "/tmp")["XDG_CACHE_HOME"].startswith(str(lab.cordon_home))


@pytest.mark.parametrize("flags, env, name, expected", [
    ("", {}, "npm_config_cache", f"{OWN}/npm"),
    ("", {"NPM_CONFIG_CACHE": "@out"}, "NPM_CONFIG_CACHE", f"{OWN}/npm"),
    ("", {"UV_CACHE_DIR": "@out"}, "UV_CACHE_DIR", f"{OWN}/uv"),
    ("", {"UV_CACHE_DIR": "@ws/uv"}, "UV_CACHE_DIR", "@ws/uv"),
    ("", {"GOCACHE": "off"}, "GOCACHE", "off"),
    ("", {}, "PLAYWRIGHT_BROWSERS_PATH", "@home/.cache/ms-playwright"),
    ("", {"XDG_CACHE_HOME": "@out"}, "HF_HOME", "@out/huggingface"),
    ("", {"HF_HOME": "@out"}, "HF_HOME", "@out"),
    ("--env UV_CACHE_DIR", {"UV_CACHE_DIR": "@out"}, "UV_CACHE_DIR", "@out"),
    ("--env XDG_CACHE_HOME=@out", {}, "XDG_CACHE_HOME", "@out"),
    ("--env NPM_CONFIG_CACHE=@out", {}, "npm_config_cache", None),
    ("--write ~/.npm", {}, "npm_config_cache", None),
    ("--write ~/.cache", {}, "PIP_CACHE_DIR", None),
    ("--read ~/.cache", {}, "XDG_CACHE_HOME", None),
    ("--write ~/.cache/ccache", {}, "XDG_CACHE_HOME", None),
    ("--write ~/.cache/ccache", {}, "CCACHE_DIR", None),
    ("--write ~/.cache/ccache", {}, "GOCACHE", f"{OWN}/go-build"),
    ("", {}, "CARGO_HOME", None),
    ("--allow-domain example.com", {}, "CARGO_HOME", None),
    ("--allow-domain *.crates.io", {}, "CARGO_HOME", f"{OWN}/downloads/cargo"),
    ("--net on --write ~/.cargo", {}, "CARGO_HOME", None),
    ("--net on --write @out/cargo", {}, "CARGO_HOME", None),
    ("--net on", {}, "PNPM_HOME", f"{OWN}/downloads/pnpm"),
    ("--net on", {}, "YARN_GLOBAL_FOLDER", f"{OWN}/downloads/yarn"),
    ("--net on", {"GOPRIVATE": "example.com"}, "GOMODCACHE", None),
])
def test_who_gets_which_cache(lab, flags, env, name, expected):
    lab.make("home/.npm/ home/.cache/ccache/ out/cargo/ home/.cargo>@out/cargo")
    assert variables(lab, *flags.split(), **env).get(name) == (expected and lab.expand(expected))


@pytest.mark.parametrize("setting, expected", [
    ('set = { XDG_CACHE_HOME = "/chosen" }', "/chosen"), ('exclude = ["xdg_*"]', None),
    ('include_only = ["PATH"]', None), ('inherit = "none"', None), ('inherit = "core"', OWN)])
def test_the_configs_variable_rules_hold(lab, setting, expected):
    lab.configure(f"[shell_environment_policy]\n{setting}\n")
    assert variables(lab).get("XDG_CACHE_HOME") == expected


def test_a_projects_own_npm_cache_is_left_to_it(lab):
    write(lab.ws, {"package.json": "{}", ".npmrc": "cache-min=1\r\n"})
    assert "npm_config_cache" in variables(lab)
    write(lab.ws, {".npmrc": "fund=false\r\ncache = .npm\r\n"})
    assert "npm_config_cache" not in variables(lab)


def test_offline_pnpm_and_yarn_keep_a_store_that_the_user_has(lab):
    stores = {"PNPM_HOME", "YARN_GLOBAL_FOLDER"}
    lab.make("ws/package.json")
    assert stores <= set(variables(lab))
    lab.make("home/.yarn/ home/.local/share/pnpm/")
    assert not stores & set(variables(lab))
    assert lab.works('mkdir -p "$PNPM_HOME" "$YARN_GLOBAL_FOLDER"', "--net", "on")
    assert stores <= set(variables(lab))
    write(lab.ws, {"node_modules/.modules.yaml": f"storeDir: {lab.home}/.local/share/pnpm/store"})
    assert "PNPM_HOME" not in variables(lab)


def test_a_fifo_in_place_of_a_projects_file_stalls_no_launch(lab):
    lab.make("ws/package.json")
    for name in ".npmrc", "Cargo.lock":
        os.mkfifo(lab.ws / name)
    assert lab.works("true", "--net", "on")


class Crates:
    """A registry in a folder stands in for crates.io, with the crates `a`, `b` and `c`."""

    def __init__(self, lab):
        self.lab = lab
        self.files = lab.out / "crates"
        index = {"config.json": json.dumps({"dl": f"file://{self.files}/{{crate}}.tgz"})}
        for name in "abc":
            crate = pack(self.files / f"{name}.tgz", {
                f"{name}-1.0.0/Cargo.toml": f'[package]\nname = "{name}"\nversion = "1.0.0"\n',
                f"{name}-1.0.0/src/lib.rs": ""})
            index[f"1/{name}"] = json.dumps({
                "name": name, "vers": "1.0.0", "deps": [], "features": {},
                "cksum": hashlib.sha256(crate.read_bytes()).hexdigest()})
        write(lab.out / "index", index)
        outside(lab, f"cd {lab.out}/index && git init -q && git add . && "
                "git -c user.name=n -c user.email=n@example.com commit -qm one")
        self.config = ('[source.crates-io]\nreplace-with = "mine"\n'
                       f'[source.mine]\nregistry = "file://{lab.out}/index"\n')

    def need(self, name):
        write(self.lab.ws, {
            "src/lib.rs": "",
            "Cargo.toml": '[package]\nname = "p"\nversion = "0.1.0"\n'
                          f'[dependencies]\n{name} = "1"'})


def test_cargo_finds_the_users_crates_and_downloads_its_own(lab):
    crates = Crates(lab)
    write(lab.home, {".cargo/config.toml": crates.config})
    lab.ws = lab.home / "project"
    crates.need("a")
    outside(lab, "cargo fetch")
    assert lab.works("cargo check --offline")

    crates.need("b")
    users = sorted((lab.home / ".cargo").rglob("*"))
    assert not lab.works("cargo check --offline")
    assert lab.works("cargo fetch", "--net", "on")
    assert lab.works("cargo check --offline")
    assert sorted((lab.home / ".cargo").rglob("*")) == users

    crates.need("c")
    assert lab.works("cargo fetch", "--net", "on", "--write", "~/.cargo")
    assert list(lab.home.glob(".cargo/registry/cache/*/c-1.0.0.crate"))
    shutil.rmtree(crates.files)
    assert lab.works("cargo check --offline")


def test_cargo_keeps_a_home_whose_config_it_would_not_find_otherwise(lab):
    assert "CARGO_HOME" in variables(lab, "--net", "on")
    lab.make("home/.cargo/config.toml")
    assert "CARGO_HOME" not in variables(lab, "--net", "on")


def test_cargo_keeps_a_home_that_has_what_may_take_credentials(lab):
    write(lab.ws, {"Cargo.lock": '[[package]]\nname = "a"\nversion = "1.0.0"\n'
                                 'source = "git+ssh://example.com/a#0123456789abcdef"\n'})
    assert "CARGO_HOME" in variables(lab, "--net", "on")
    lab.make("home/.cargo/git/checkouts/a-1f/0123456/")
    assert "CARGO_HOME" not in variables(lab, "--net", "on")


def test_go_finds_the_users_modules_beside_its_own(lab):
    for name in "ab":
        module = f"example.com/{name}"
        write(lab.out, {f"{module}/@v/v1.0.0.mod": f"module {module}\n",
                        f"{module}/@v/v1.0.0.info": '{"Version": "v1.0.0"}'})
        pack(lab.out / module / "@v/v1.0.0.zip", {f"{module}@v1.0.0/x.go": f"package {name}\n"})
    write(lab.ws, {
        "go.mod": "module p\ngo 1.19\nrequire example.com/a v1.0.0\nrequire example.com/b v1.0.0\n",
        "p.go": 'package p\nimport (\n_ "example.com/a"\n_ "example.com/b"\n)\n'})
    lab.env.update(GOSUMDB="off", GOFLAGS="-mod=mod", GOPATH=f"{lab.home}/go, 100%")
    fetch = f"GOPROXY=file://{lab.out} go mod download example.com/"
    outside(lab, fetch + "a")
    assert not lab.works(fetch + "b")
    assert lab.works(fetch + "b", "--net", "on")
    assert lab.works("go build")
    assert not list(lab.home.glob("go*/pkg/mod/example.com/b*"))
