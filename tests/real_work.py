"""What the tests of real tools share, on Linux and under Wine."""

import io
import json
import tarfile
import zipfile

NODE_WORK = """
const { exec, execSync } = require("node:child_process");
const { Worker } = require("node:worker_threads");
const printing = (word) => `"${process.execPath}" -p "'${word}'"`;
process.stdout.write(execSync(printing("sync")));
exec(printing("async"), (error, output) => {
  if (error) throw error;
  process.stdout.write(output);
  new Worker("require('node:worker_threads').parentPort.postMessage('worker')", { eval: true })
    .on("message", console.log);
});
"""

PYTHON_WORK = """
import asyncio, multiprocessing, subprocess, sys
if __name__ == "__main__":
    print(asyncio.run(asyncio.to_thread(str.lower, "THREAD")))
    print(subprocess.check_output([sys.executable, "-Sc", "print('child')"], text=True))
    with multiprocessing.Pool(2) as pool:
        print("".join(pool.map(str.lower, "POOL")))
"""


def covers(tool, work):
    """Marks a test as what backs that row of the table in docs/tools.md."""
    def mark(test):
        test.row = tool, work
        return test
    return mark


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def pack(path, files):
    """A zip or a gzipped tar, by its name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix in (".zip", ".whl"):
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        return path
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return path


def make_tarball(folder):
    return pack(folder / "greeting-1.0.0.tgz", {
        "package/package.json": json.dumps({"name": "greeting", "version": "1.0.0"}),
        "package/index.js": "module.exports = 'hello'"})


def make_wheel(folder):
    about = "greeting-1.0.dist-info"
    return pack(folder / "greeting-1.0-py3-none-any.whl", {
        "greeting.py": "print('hello')",
        f"{about}/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/RECORD": ""})
