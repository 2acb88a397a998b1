"""WebAssembly from JavaScript: the module, its types and the example page."""

import functools
import json
import queue
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import mxlstm
import numpy as np
import pytest
from session_models import parse, recurrent
from support import ROOT, run_command, run_readme

PRELUDE = """
    import assert from 'node:assert/strict';
    import {InferenceSession, Tensor} from './m.mjs';
    const session = await InferenceSession.create();
"""


def run_script(folder, model, script, **options):
    mxlstm.compile(
        model.SerializeToString(), folder / "m.wasm", target="wasm32", **options
    )
    (folder / "main.mjs").write_text(PRELUDE + script)
    return run_command("node", folder / "main.mjs").stdout


def test_streams_keep_their_own_state_and_refuse_bad_calls(tmp_path):
    script = """
        const x = new Tensor('float32', [1, 2, 3, -1, 0, 1], [1, 2, 3]);
        const step = stream => stream.runSync({x}).y.data;
        const first = step(session), other = session.newStream();
        assert.deepEqual(step(other), first);
        assert.notDeepEqual(step(session), first);
        session.resetState();
        assert.deepEqual(step(session), first);
        assert.deepEqual(session.inputMetadata[0].shape, ['T', 2, 3]);

        // This grows the memory, which must not spoil a later call.
        session.runSync({x: new Tensor('float32', new Float32Array(6e5), [1e5, 2, 3])});
        assert.deepEqual(step(session.newStream()), first);

        assert.throws(() => session.runSync({}), /input 'x'/);
        assert.throws(() => session.runSync({x, z: x}), /no input 'z'/);
        assert.throws(() => session.runSync({x}, ['z']), /no output 'z'/);
        const whole = new Tensor('int32', [1]);
        assert.throws(() => session.runSync({x: whole}), /expected float32/);
        assert.throws(() => new Tensor('float32', [1], [2]), /does not hold 1/);
        assert.throws(() => session.restoreState(new Uint8Array(9)), /state/);
        await other.release();
        assert.throws(() => step(other), /released/);
    """
    run_script(tmp_path, recurrent(), script, state={"next": "h"})


def test_a_state_that_decays_ends_at_zero(tmp_path):
    """WebAssembly cannot flush denormals, and a state full of them is slow."""
    graph = """decay (float[1] x, float[1] h) => (float[1] y, float[1] next) {
        a = Mul(h, k)
        next = Add(a, x)
        y = Identity(h)
    }"""
    script = """
        const step = x => session.runSync({x: new Tensor('float32', [x])}).y.data[0];
        step(1);
        console.log(JSON.stringify(Array.from({length: 1000}, () => step(0))));
    """
    model = parse(graph, k=np.float32([0.9]))
    y = np.array(json.loads(run_script(tmp_path, model, script, state={"next": "h"})))
    assert y[0] == 1 and y[-1] == 0 and y[y > 0].min() >= np.finfo(np.float32).tiny


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("const y: Float32Array = session.runSync({x, h: x}).y.data", None),
        ("session.runSync({x})", '"h"'),
        ("session.runSync({x, h: new Tensor('int32', [1])})", "int32"),
        ("session.runSync({x, h: x}, ['y']).next", "'next'"),
    ],
)
def test_typescript_knows_the_ports(tmp_path, call, error):
    mxlstm.compile(
        recurrent().SerializeToString(), tmp_path / "m.wasm", target="wasm32"
    )
    (tmp_path / "main.mts").write_text(f"""
        import {{InferenceSession, Tensor}} from './m.mjs';
        const session = await InferenceSession.create(), x = new Tensor('float32', [1]);
        {call};
    """)
    flags = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022"]
    done = run_command(
        "tsc", *flags, "main.mts", cwd=tmp_path, status=2 if error else 0
    )
    assert (error or "") in done.stdout


#: Sends the page's text to the server once the page has an answer.
REPORTER = """<script type="module">
    const timer = setInterval(() => {
      const status = document.querySelector('#status').textContent;
      if (!status || status.endsWith('…'))
        return;
      clearInterval(timer);
      const body = status + '\\n' + document.querySelector('ol').innerText;
      fetch('/', {method: 'POST', body});
    }, 50);
</script>"""


def read_page(folder):
    """Opens a folder's page in Chromium, and returns the lines that it reports."""
    reports = queue.Queue()

    class Handler(SimpleHTTPRequestHandler):
        def do_POST(self):
            reports.put(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(204)
            self.end_headers()

    with (folder / "index.html").open("a") as page:
        page.write(REPORTER)
    handler = functools.partial(Handler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = ["chromium", "--headless", "--no-sandbox", "--disable-gpu"]
        command += ["--disable-background-networking", "--remote-debugging-port=0"]
        command += [f"--user-data-dir={folder / 'profile'}"]
        browser = subprocess.Popen([*command, f"http://127.0.0.1:{server.server_port}"])
        try:
            return reports.get(timeout=120).splitlines()
        finally:
            browser.terminate()
            browser.wait()
            server.shutdown()


def test_the_page_finds_the_speech_in_an_audio_worklet(tmp_path):
    run_readme("web", tmp_path)
    script = ROOT / "examples/vad/segments.py"
    found = run_command(sys.executable, script, tmp_path / "out/voice.wav").stdout
    expected = ["{} to {} s".format(*line.split()) for line in found.splitlines()]
    assert read_page(tmp_path / "out") == ["voice.wav, 6.0 s: speech from", *expected]
