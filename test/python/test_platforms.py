"""Each system and microcontroller gives the host's results, or says what it lacks."""

import machines
import mxlstm
import numpy as np
import pytest
import random_graphs
from layers import make_layer, measure_error, run_onnxruntime
from machines import FLUSH, MACHINES, RESTORE, SAVE, needs_emulators
from session_models import assert_close, feed, normal, parse, recurrent
from support import run_command, run_readme, run_tool

pytestmark = needs_emulators

needs_old_glibc = pytest.mark.skipif(
    not machines.OLD_ROOT.exists(), reason="setup needs micromamba for an old glibc"
)


def on_wine(name):
    return pytest.param(name, marks=pytest.mark.xdist_group("wine"))


PLATFORMS = [on_wine("windows"), "wasm32", "cortex-m4"]


@pytest.mark.parametrize(
    "name",
    [
        *PLATFORMS,
        on_wine("windows-static"),
        "cortex-m7",
        "cortex-m33",
        pytest.param("glibc-2.28", marks=needs_old_glibc),
        pytest.param("glibc-2.28-static", marks=needs_old_glibc),
    ],
)
def test_a_layer(name, tmp_path):
    x, machine = normal(5, 7, 41), MACHINES[name]
    model = make_layer(np.random.default_rng(0), "LSTM", x.shape, 200)
    flags = ["--threads=2"] * machine.has_threads
    (outputs,) = machines.compute(machine, tmp_path, model, [[x]], *flags)
    assert_close(outputs, run_onnxruntime(model, {"x": x}))


@pytest.mark.parametrize("name", PLATFORMS)
@pytest.mark.parametrize(
    ("precision", "bound"), [("int8", 1e-2), ("f16", 1e-3), ("bf16", 1e-2)]
)
def test_lower_precision(name, precision, bound, tmp_path):
    x = normal(5, 4, 41)
    model = make_layer(np.random.default_rng(0), "LSTM", x.shape, 64)
    flag = f"--precision={precision}"
    (outputs,) = machines.compute(MACHINES[name], tmp_path, model, [[x]], flag)
    assert measure_error(outputs[0], run_onnxruntime(model, {"x": x})[0]) < bound


@pytest.mark.parametrize("name", PLATFORMS)
@pytest.mark.parametrize("seed", range(4))
def test_random_graphs(name, seed):
    random_graphs.check(seed, name)


@pytest.mark.parametrize("name", PLATFORMS)
def test_saved_state_moves_to_and_from_the_host(name, tmp_path):
    model = recurrent().SerializeToString()
    (here := tmp_path / "host").mkdir()
    first, second, third = ({"x": feed(seed=seed)["x"]} for seed in range(3))
    host, flag = MACHINES["host"], "--state=next=h"
    calls = [first, (SAVE, []), second, third]
    _, saved, *expected = machines.compute(host, here, model, calls, flag)
    calls = [(RESTORE, saved), second, (SAVE, [])]
    _, outputs, saved = machines.compute(MACHINES[name], tmp_path, model, calls, flag)
    assert_close(outputs, expected[0])
    assert_close(machines.run(host, here, [(RESTORE, saved), third])[1], expected[1])


@pytest.mark.parametrize("name", ["host", *PLATFORMS])
def test_a_stream_fits_its_arena(name, tmp_path):
    graph = """causal (float[1, 3, T] x) => (float[1, 20, T] y) {
        a = Conv<pads = [1, 9], dilations = [5]>(x, w)
        y = Tanh(a)
    }"""
    model = parse(graph, w=normal(20, 3, 3)).SerializeToString()
    x = normal(1, 3, 14)
    *chunks, last = np.split(x, [4, 8, 12], 2)
    calls = [(FLUSH, []), *([chunk] for chunk in chunks), (FLUSH, [last])]
    calls += calls[1:]
    results = machines.compute(MACHINES[name], tmp_path, model, calls, "--stream=x:2=4")
    assert name == "wasm32" or "MODEL_ARENA_BYTES" in (tmp_path / "model.h").read_text()
    for pieces in results[1:5], results[5:]:
        whole = np.concatenate([y for (y,) in pieces], 2)[..., 9:]
        assert_close([whole], run_onnxruntime(model, {"x": x}))


@pytest.mark.parametrize("name", PLATFORMS)
def test_a_bad_input_is_named(name, tmp_path):
    model = recurrent().SerializeToString()
    with pytest.raises(AssertionError, match=r"input 'x' has shape \[4, 2, 7\]"):
        call = feed() | {"x": normal(4, 2, 7)}
        machines.compute(MACHINES[name], tmp_path, model, [call])


@pytest.fixture
def source(tmp_path):
    (tmp_path / "rnn.onnx").write_bytes(recurrent().SerializeToString())
    return tmp_path / "rnn.onnx"


@pytest.mark.parametrize("library", ["m.dylib", "m.a"])
def test_a_macos_library_has_both_architectures(tmp_path, library):
    path = tmp_path / library
    model = make_layer(np.random.default_rng(0), "LSTM", (5, 7, 41), 200)
    mxlstm.compile(model, path, os="macos", target="neon,sse2,avx2", threads=2)
    for architecture in "arm64", "x86_64":
        symbols = run_command("llvm-nm-22", f"--arch={architecture}", "-g", path).stdout
        assert " T _m_model\n" in symbols and " U _pthread_create\n" in symbols


def test_a_linux_library_asks_for_no_more_than_glibc_2_28(source):
    mxlstm.compile(source, library := source.with_name("m.so"), threads=2)
    needs = run_command("llvm-readelf-22", "--dynamic", "--dyn-syms", library).stdout
    assert "[libpthread.so.0]" in needs and "memcpy@GLIBC_2.14" in needs
    versions = [
        word.split("@GLIBC_2.")[1] for word in needs.split() if "@GLIBC" in word
    ]
    assert max(map(float, versions)) <= 28


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target=cortex-m4 --threads=2 -o m.a", "cortex-m4 has no threads"),
        ("--target=cortex-m7 --profile -o m.a", "cortex-m7 has no clock"),
        ("--target=cortex-m4 -o m.so", "has no shared libraries"),
        ("--target=cortex-m4 --os=linux -o m.a", "has no system"),
        ("--target=wasm32 --threads=2 -o m.wasm", "wasm32 has no threads"),
        ("--target=wasm32 -o m.a", "has no archives"),
        ("--target=wasm32 -o m.so", "write a .wasm file"),
        ("--os=windows --target=neon -o m.dll", "is for x86-64"),
        ("--os=windows --device=pipeline -o m.dll", "windows has no devices"),
        ("--target=avx2,neon -o m.so", "cannot hold both"),
        ("-o m.dll", "Linux has no .dll files"),
    ],
)
def test_what_a_platform_lacks_is_refused(source, flags, message):
    done = run_tool("mx-compile", source, *flags.split(), cwd=source.parent, status=1)
    assert message in done.stderr
    assert list(source.parent.iterdir()) == [source]


@pytest.mark.xdist_group("wine")
def test_the_c_example_on_each_system(tmp_path):
    printed = run_readme("c", tmp_path, **machines.WINE)
    linux, windows = np.array(printed.split(), float).reshape(2, 6)
    np.testing.assert_allclose(windows, linux, atol=1e-5)
    assert np.ptp(linux) > 0.1 and (tmp_path / "out/forecast.dylib").exists()


def test_the_microcontroller_example(tmp_path):
    *_, scores, flash, ram = run_readme("microcontroller", tmp_path).splitlines()
    spoken = (np.loadtxt(tmp_path / "out/host.txt") >= 0.5).sum()
    assert spoken > 10 and scores.startswith(f"{spoken} of 187 frames are speech")
    assert flash.startswith("flash: ") and ram.startswith("RAM: ")
