"""Configs and profiles as people save them, with their typos, and at the limits of their size."""

import json
import os
import subprocess
import unicodedata

import pytest

HEAD = 'default_permissions = "p"\n[permissions.p]\nextends = ":workspace"\n'
RULES = HEAD + "[permissions.p.filesystem]\n"
BELOW = HEAD + '[permissions.p.filesystem.":workspace_roots"]\n'
TOML = BELOW + '"café" = "deny"  # Réglages 🔧\n"My Files/**/*.env" = "deny"\n'


def profile(*paths, depth=8):
    def special(kind, access):
        return {"path": {"type": "special", "value": {"kind": kind}}, "access": access}

    entries = [special("root", "read"), special("project_roots", "write")]
    entries += [{"path": {"type": "path", "path": path}, "access": "deny"} for path in paths]
    return json.dumps({"type": "managed", "network": "restricted", "file_system": {
        "type": "restricted", "glob_scan_max_depth": depth, "entries": entries}},
        ensure_ascii=False, indent=1)


JSON = profile("@ws/café")


def save(lab, text, encoding="utf-8", is_json=None):
    lab.config.write_bytes(lab.expand(text).encode(encoding))
    is_json = '"managed"' in text if is_json is None else is_json
    lab.flags = ["--profile-json" if is_json else "--config", str(lab.config)]


def refusal(lab):
    done = lab.sh("echo ran")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (125, "", 1), done
    assert done.stderr.startswith(f"cordon: {lab.config}")
    return done.stderr


@pytest.mark.parametrize("text", [TOML, JSON], ids=["toml", "json"])
def test_every_way_of_saving_gives_one_plan(lab, text):
    lab.make("ws/café/f")
    save(lab, text)
    clean = lab.json("plan")
    assert lab.access("@ws/café/f") == "deny"
    windows = "\ufeff" + text.replace("\n", "\r\n")
    for variant, encoding in [
            (windows, "utf-8"), (windows, "utf-16-le"), (windows, "utf-16-be"),
            (text.replace("\n", "\r\n", 2), "utf-8"), (text.replace("\n", " \t\n"), "utf-8"),
            (text.strip(), "utf-8"), (text.replace(": 8", ": 8.0"), "utf-8"),
            (text.replace("é\"", "\\u00e9/\""), "utf-8")]:
        save(lab, variant, encoding)
        assert lab.json("plan") == clean, (variant, encoding)


SPOILT_FILES = {
    "Windows-1252": (lambda text: text.replace("🔧", ""), "cp1252", "Windows-1252; save it as"),
    "UTF-16 without a mark": (str, "utf-16-le", ":1: it has NUL bytes"),
    "UTF-32": (str, "utf-32", "UTF-32"),
    "zeroed by a power cut": (lambda text: text + "\0" * 99, "utf-8", "damaged"),
    "curly quotes": (lambda text: text.replace('"deny"', "“deny”"), "utf-8", "curly quotes"),
    "no-break space": (lambda text: text.replace(" ", "\xa0", 1), "utf-8", "U+00A0"),
    "two files joined": (lambda text: text + "\n\ufeff", "utf-8", "U+FEFF"),
    "code fence": (lambda text: f"```\n{text}\n```", "utf-8", "code fence"),
    "backslash": (lambda text: text.replace("café", "C:\\Users"), "utf-8", "with / or \\\\"),
    "last backslash": (lambda text: text.replace("café", "dir\\"), "utf-8", "with / or \\\\"),
    "backslash that makes a tab": (
        lambda text: text.replace("café", "src\\temp"), "utf-8", "control character"),
    "backslash as a separator": (
        lambda text: text.replace("café", "src\\\\keys"), "utf-8", "only Windows takes"),
    "accents taken apart": (
        lambda text: unicodedata.normalize("NFD", text), "utf-8", "encoded another way"),
    "accent lost": (lambda text: text.replace("é", "\ufffd"), "utf-8", "lost a character"),
    "space after a name": (lambda text: text.replace("café", "café "), "utf-8", "with a space"),
    "mark before a name": (lambda text: text.replace("café", "\u202acafé"), "utf-8", "U+202A"),
}


@pytest.mark.parametrize("text", [TOML, JSON], ids=["toml", "json"])
@pytest.mark.parametrize("name", SPOILT_FILES)
def test_a_spoilt_file_gets_a_message_that_names_the_cause(lab, name, text):
    spoil, encoding, cause = SPOILT_FILES[name]
    lab.make("ws/café/f")
    save(lab, spoil(text), encoding)
    assert cause in refusal(lab)


MISTAKES = {
    "CR alone": (TOML.replace("\n", "\r"), "CR alone"),
    "drive and tab": (RULES + '"C:\\temp" = "deny"', ":5: `C:\\x09emp` has a control character"),
    "home and backspace": (RULES + '"~\\build" = "deny"', "control character"),
    "home and backslash": (RULES + "'~\\keys' = 'deny'", "only Windows takes"),
    "variable set to a path": ('[shell_environment_policy.set]\nA = "C:\\tools"', "single quotes"),
    "Windows glob": (BELOW + "'keys\\*.pem' = 'deny'", "only Windows takes"),
    "space after a glob": (BELOW + "'**/*.pem ' = 'deny'", "with a space"),
    "cmd's variable": (RULES + "'%USERPROFILE%/.ssh' = 'deny'", "not expanded"),
    "sh's variable": ('sandbox_workspace_write.writable_roots = ["$HOME/x"]', "not expanded"),
    "quoted truth": (HEAD + 'allow_commit = "true"', "true or false, without quotes"),
    "key of a profile at the top": ("allow_commit = true", "belongs in a [permissions.NAME]"),
    "line added under a table": ('[projects."/x"]\ntrust_level = "trusted"\n'
                                 'sandbox_mode = "read-only"', ":3: `sandbox_mode` does nothing"),
    "misspelt table": (HEAD + '[permissions.p.filesystm]\n"/x" = "deny"', ":4: unknown key "
                       "`filesystm`; did you mean `filesystem`?"),
    "misspelt name": (RULES + '":workspace_root" = "deny"', ":5: unknown name"),
    "misspelt access": (RULES + '"/x" = "rw"', ":5: `/x` cannot be `rw`"),
    "last comma": (JSON.replace("]", ",]"), "no comma before"),
    "comment": ("// Mine\n" + JSON, "no comments"),
    "quoted number": (profile(depth="8"), "without quotes"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_gets_a_message_that_names_the_cause(lab, name):
    save(lab, MISTAKES[name][0])
    assert MISTAKES[name][1] in refusal(lab)


def test_an_empty_profile_and_one_with_text_added_to_utf_16(lab):
    save(lab, "\ufeff\r\n", is_json=True)
    assert "is empty" in refusal(lab)
    save(lab, TOML, "utf-16")
    lab.config.write_bytes(lab.config.read_bytes() + b"#")
    assert "cut short or added to" in refusal(lab)


def test_a_name_that_exists_is_taken_as_it_stands(lab):
    names = ["a\tb", "a\\b", " a ", "a\xa0b", "cafe\u0301", "café", "$HOME", "%TEMP%", "文件"]
    for name in names:
        (lab.ws / name).mkdir()
    missing = [f"{name}/new" for name in names] + ["秘密", "thé", "%C3%A9", "$id.tsx"]
    for paths in names, missing:
        save(lab, profile(*(f"@ws/{path}" for path in paths)))
        assert {lab.access(f"@ws/{path}") for path in paths} == {"deny"}
    assert lab.access("@ws/other") == "write"
    save(lab, profile("@ws/café"))
    (lab.ws / "café").rmdir()
    assert "encoded another way" in refusal(lab)


def test_codexs_own_profiles_keep_their_sandbox_mode(lab):
    save(lab, 'sandbox_mode = "read-only"\n[profiles.x]\nsandbox_mode = "workspace-write"')
    assert lab.access("@ws/f") == "read"


def test_a_wrong_profile_flag_blames_the_flag(lab):
    save(lab, HEAD)
    assert "--profile: there is no profile `nope`" in lab.sh("true", "-P", "nope").stderr
    assert "unknown option `-p`" in lab.sh("true", "-p", "nope").stderr


def lines(pattern, count):
    return "".join(pattern.format(n, n + 1) for n in range(count))


ROOTS = "[permissions.p.workspace_roots]\n"
TOO_LARGE = {
    "bytes": (lambda: "#" * (8 << 20) + "#", "larger than the limit"),
    "values": (lambda: "a = [" + "1," * 4_000_000 + "]", "over 500000 values"),
    "tables": (lambda: lines("[[a{0}]]\n[[a{0}]]\n", 300_000), "over 200000 brackets"),
    "dotted parts": (lambda: "a" + ".a" * 1000 + " = 1", "1000 dotted parts"),
    "dotted parts in braces": (
        lambda: ("a" + ".a" * 900 + " = {x = '''a'''', ") * 200 + "y = 1" + "}" * 200, "dotted"),
    "nested lists": (lambda: "a = " + "[" * 257 + "]" * 257, "depth of 256"),
    "nested JSON": (lambda: '{"managed":' + "[" * 8_000_000, "32 levels"),
    "extends": (lambda: 'default_permissions = "p0"\n' + lines(
        '[permissions.p{}]\nextends = "p{}"\n', 50_000), "more than 100 profiles"),
    "rules": (lambda: RULES + lines('"/x/{}" = "deny"\n', 100_001), "over 100000 rules"),
    "rules times roots": (lambda: BELOW + lines('{} = "read"\n', 20_000) + ROOTS + lines(
        '"/x/{}" = true\n', 20_000), "over 100000 rules"),
    "repeats of one rule": (lambda: BELOW + lines('{} = "read"\n', 10) + ROOTS + lines(
        '"/x/{}/.." = true\n', 20_000), "over 100000 rules"),
    "roots": (lambda: HEAD + ROOTS + lines('"/x/{}" = true\n', 100_001), "100000 workspace roots"),
    "names in a path": (lambda: RULES + '"' + "/a" * 501 + '" = "deny"', "500 names"),
    "bytes in a path": (lambda: RULES + '"' + "/a" * 4_000_000 + '" = "deny"', "32767 bytes"),
    "globs": (lambda: BELOW + lines('"*.{}" = "deny"\n', 10_001), "over 10000 globs"),
    "hosts": (lambda: HEAD + "[permissions.p.network.domains]\n" + lines(
        '"h{}.example" = "allow"\n', 10_001), "over 10000 host rules"),
}
CAPS = ["prlimit", "--cpu=5", f"--data={256 << 20}"]


@pytest.mark.parametrize("name", TOO_LARGE)
def test_past_a_limit_the_refusal_fits_a_cap_on_time_and_memory(lab, name):
    make, message = TOO_LARGE[name]
    save(lab, make())
    lab.prefix = CAPS
    done = lab.sh("echo ran")
    assert (done.returncode, done.stdout) == (125, "") and message in done.stderr, done


def test_an_endless_config_is_refused(lab):
    lab.prefix = CAPS
    assert "larger than the limit" in lab.sh("true", "--config", "/dev/zero").stderr


def test_dots_in_strings_and_comments_are_not_counted(lab):
    dots = "." * 2000
    save(lab, f'# {dots}\na = "\\"{dots}"\nb = """\n{dots}""""\nc = \'\\\'\nd = \'{dots}\'')
    assert lab.works("true")


def test_ten_thousand_rules_and_seven_hundred_writable_roots(lab):
    lab.make(" ".join(f"out/{n}/" for n in range(700)))
    for n in range(10_000):
        os.mknod(lab.out / str(n % 700) / f"f{n}")
    save(lab, RULES + lines('"@out/{}" = "write"\n', 700) + "".join(
        f'"@out/{n % 700}/f{n}" = "{"deny" if n % 2 else "read"}"\n' for n in range(10_000)))
    lab.prefix = [*CAPS, "--nofile=1024:16384"]
    assert lab.works("cd @out/199 && touch new && ! cat f9999 && "
                     "cd ../198 && cat f9998 && ! echo > f9998")
    assert len(list(lab.out.glob("*/*"))) == 10_001


def test_the_work_of_resolving_grows_with_the_rules(lab):
    def looks(count):
        save(lab, BELOW + lines('"é{0}/new/{0}" = "deny"\n', count))
        lab.prefix = ["strace", "-o", lab.root / "calls", "-e", "%file,getdents64"]
        subprocess.run(lab.command("explain", "."), check=True, **lab.options())
        return (lab.root / "calls").read_text().count("\n")

    few, many = looks(500), looks(2000)
    assert 2 * few < many < 4 * few
