"""Random tensor programs, compiled and compared with NumPy.

NumPy copies at every step. So any write that the compiler wrongly makes in place,
and any two live buffers that it wrongly gives one place, change a result.
"""

import itertools
import random

import mxlstm
import numpy as np
import pytest

COLUMNS = 3


class Program:
    """Writes each step twice: as MLIR, and as Python that computes the same."""

    def __init__(self, seed, is_dynamic, depth):
        self.random = random.Random(seed)
        self.rows = "?" if is_dynamic else 4
        self.type = f"tensor<{self.rows}x{COLUMNS}xi32>"
        self.max_depth, self.depth = depth, 0
        self.names = (f"v{number}" for number in itertools.count())
        self.mlir, self.python = [], []
        self.counter = "c1"

    def add(self, mlir=None, python=None):
        self.mlir += [mlir] if mlir else []
        self.python += ["  " * self.depth + python] if python else []

    def define(self, mlir, python=None):
        name = next(self.names)
        self.add(f"%{name} = {mlir}", python and f"{name} = {python}")
        return name

    def pick(self, pool):
        """Mostly takes a tensor's last use, which is what allows writing in place."""
        tensor = self.random.choice(pool[-4:])
        if len(pool) > 2 and self.random.random() < 0.7:
            pool.remove(tensor)
        return tensor

    def count(self, a):
        return self.define(f"tensor.dim %{a}, %c0 : {self.type}", f"len({a})")

    def size(self, a):
        return f"%{self.count(a)}" if self.rows == "?" else self.rows

    def row(self, a):
        n = self.count(a)
        return self.define(
            f"arith.remui %{self.counter}, %{n} : index", f"{self.counter} % {n}"
        )

    def generic(self, source, target, maps, kind, python, accumulates=True):
        """Computes 3 * out + in, or 3 * in + in."""
        (a, a_type), (b, b_type) = source, target
        loops = "(i, j, k)" if kind else "(i, j)"
        listed = ", ".join(f"affine_map<{loops} -> {to}>" for to in maps)
        return self.define(
            f"linalg.generic {{indexing_maps = [{listed}], "
            f'iterator_types = ["parallel", "parallel"{kind}]}} '
            f"ins(%{a} : {a_type}) outs(%{b} : {b_type}) {{ ^bb0(%x: i32, %y: i32): "
            f"%p = arith.muli %x, %three : i32 "
            f"%q = arith.addi %p, %{'y' if accumulates else 'three'} : i32 "
            f"linalg.yield %q : i32 }} -> {b_type}",
            python,
        )

    def accumulate_into(self, b, b_type, a):
        return self.generic(
            (a, self.type),
            (b, b_type),
            ["(k, j)", "(i, j)"],
            ', "reduction"',
            f"{b} + 3 * {a}.sum(0, dtype=np.int32)",
        )

    def step_map(self, pool):
        a = self.pick(pool)
        size = self.size(a) if self.rows == "?" else ""
        empty = self.define(f"tensor.empty({size}) : {self.type}")
        operands = (a, self.type), (empty, self.type)
        return [self.generic(*operands, ["(i, j)"] * 2, "", f"3 * {a} + 3", False)]

    def step_accumulate(self, pool):
        return [self.accumulate_into(self.pick(pool), self.type, self.pick(pool))]

    def step_insert(self, pool):
        a, value = self.pick(pool), self.random.randrange(1000)
        row, scalar = self.row(a), self.define(f"arith.constant {value} : i32")
        mlir = f"tensor.insert %{scalar} into %{a}[%{row}, %c1] : {self.type}"
        return [self.define(mlir, f"put({a}, np.s_[{row}, 1], {value})")]

    def step_update_row(self, pool):
        a = self.pick(pool)
        row, part = self.row(a), f"tensor<1x{COLUMNS}xi32>"
        place, index = f"[%{row}, 0] [1, {COLUMNS}] [1, 1]", f"{row}:{row} + 1"
        old = self.define(
            f"tensor.extract_slice %{a}{place} : {self.type} to {part}", f"{a}[{index}]"
        )
        new = self.accumulate_into(old, part, self.pick(pool))
        mlir = f"tensor.insert_slice %{new} into %{a}{place} : {part} into {self.type}"
        results = [self.define(mlir, f"put({a}, np.s_[{index}], {new})")]
        if self.rows == "?":
            seen = self.random.choice([old, new, new])
            results += [
                self.define(f"tensor.cast %{seen} : {part} to {self.type}", seen)
            ]
        return results[: self.random.randint(1, 2)]

    def step_move_column(self, pool):
        a = self.pick(pool)
        place, part = f"[{self.size(a)}, 1] [1, 1]", f"tensor<{self.rows}xi32>"
        column = self.define(
            f"tensor.extract_slice %{a}[0, 2] {place} : {self.type} to {part}"
        )
        mlir = f"tensor.insert_slice %{column} into %{a}[0, 0] {place} : {part} into "
        return [self.define(mlir + self.type, f"put({a}, np.s_[:, 0], {a}[:, 2])")]

    def step_drop_rows(self, pool):
        a = self.pick(pool)
        row, n = self.row(a), self.count(a)
        left = self.define(f"arith.subi %{n}, %{row} : index")
        place = f"[%{row}, 0] [%{left}, {COLUMNS}] [1, 1]"
        mlir = f"tensor.extract_slice %{a}{place} : {self.type} to {self.type}"
        return [self.define(mlir, f"{a}[{row}:]")]

    def step_grow(self, pool):
        a, part = self.pick(pool), f"tensor<2x{COLUMNS}xi32>"
        ones = self.define(f"arith.constant dense<1> : {part}", "np.ones((2, 3), 'i')")
        more = self.accumulate_into(ones, part, self.pick(pool))
        mlir = f"tensor.concat dim(0) %{more}, %{a} : ({part}, {self.type}) -> "
        return [self.define(mlir + self.type, f"np.concatenate([{more}, {a}])")]

    def block(self, pool, steps):
        kinds = ["map", "accumulate", "insert", "insert", "update_row", "move_column"]
        kinds += ["drop_rows", "grow"] * (self.rows == "?")
        kinds += ["if", "for", "while"] * (self.depth < self.max_depth)
        for _ in range(steps):
            pool += getattr(self, "step_" + self.random.choice(kinds))(pool)
        return pool

    def region(self, pool, count, counter=None):
        """Returns the tensors that a nested block ends with."""
        outer, self.counter = self.counter, counter or self.counter
        self.depth += 1
        pool = self.block(list(pool), self.random.randrange(4))
        chosen = [self.pick(pool) for _ in range(count)]
        self.depth -= 1
        self.counter = outer
        return chosen

    def assign(self, names, values, indent=0):
        self.add(python="  " * indent + f"{', '.join(names)} = {', '.join(values)}")

    def listing(self, names):
        return ", ".join("%" + name for name in names)

    def fresh(self, count):
        return list(itertools.islice(self.names, count))

    def step_if(self, pool):
        results, a = self.fresh(self.random.randint(1, 2)), self.random.choice(pool)
        types = ", ".join([self.type] * len(results))
        element = self.define(f"tensor.extract %{a}[%c0, %c0] : {self.type}")
        odd = self.define(f"arith.trunci %{element} : i32 to i1", f"{a}[0, 0] & 1")
        start = f"{self.listing(results)} = scf.if %{odd} -> ({types}) {{"
        for opening in [(start, f"if {odd}:"), ("else {", "else:")]:
            self.add(*opening)
            chosen = self.region(pool, len(results))
            self.assign(results, chosen, indent=1)
            self.add(f"scf.yield {self.listing(chosen)} : {types} }}")
        return results

    def start_loop(self, pool):
        count = self.random.randint(1, 3)
        inits, arguments = [self.pick(pool) for _ in range(count)], self.fresh(count)
        self.assign(arguments, inits)
        bound = ", ".join(f"%{a} = %{b}" for a, b in zip(arguments, inits))
        return arguments, self.fresh(count), bound, ", ".join([self.type] * count)

    def step_for(self, pool):
        arguments, results, bound, types = self.start_loop(pool)
        index = next(self.names)
        self.add(
            f"{self.listing(results)} = scf.for %{index} = %c0 to %trips step %c1 "
            f"iter_args({bound}) -> ({types}) {{",
            f"for {index} in range(trips):",
        )
        chosen = self.region(pool[-1:] + arguments, len(results), index)
        self.assign(arguments, chosen, indent=1)
        self.add(f"scf.yield {self.listing(chosen)} : {types} }}")
        self.assign(results, arguments)
        return results

    def step_while(self, pool):
        arguments, results, bound, types = self.start_loop(pool)
        index, again, last, go = self.fresh(4)
        signature = f"(index, {types})"
        self.add(
            f"%{last}, {self.listing(results)} = scf.while (%{index} = %c0, {bound}) "
            f": {signature} -> {signature} {{",
            f"for {index} in range(trips + 1):",
        )
        chosen = self.region(pool[-1:] + arguments, len(results), index)
        forwarded = self.fresh(len(results))
        self.assign([again, *forwarded], [index, *chosen], indent=1)
        declared = ", ".join(f"%{name}: {self.type}" for name in forwarded)
        self.add(
            f"%{go} = arith.cmpi slt, %{index}, %trips : index "
            f"scf.condition(%{go}) %{index}, {self.listing(chosen)} : index, {types} "
            f"}} do {{ ^bb0(%{again}: index, {declared}):",
            f"  if {index} == trips: break",
        )
        chosen = self.region(pool[-1:] + forwarded, len(results), again)
        self.assign(arguments, chosen, indent=1)
        step = self.define(f"arith.addi %{again}, %c1 : index")
        self.add(f"scf.yield %{step}, {self.listing(chosen)} : index, {types} }}")
        self.assign(results, forwarded)
        return results

    def finish(self, steps):
        """Returns the MLIR of a random program, and a function that equals it."""
        outputs = self.block(["a", "b"], steps)
        types = ", ".join([self.type] * len(outputs))
        lines = [
            f'func.func @main(%a: {self.type} {{mx.name = "a"}}, '
            f'%b: {self.type} {{mx.name = "b"}}, %n: tensor<i64> {{mx.name = "n"}}) '
            f"-> ({types}) {{",
            "%c0 = arith.constant 0 : index %c1 = arith.constant 1 : index",
            "%three = arith.constant 3 : i32",
            "%count = tensor.extract %n[] : tensor<i64>",
            "%trips = arith.index_cast %count : i64 to index",
            *self.mlir,
            f"return {self.listing(outputs)} : {types} }}",
        ]

        def reference(a, b, n):
            values = {"np": np, "put": put, "a": a, "b": b, "trips": int(n), "c1": 1}
            exec("\n".join(self.python), values)
            return [values[name] for name in outputs]

        return "\n".join(lines), reference


def put(array, index, value):
    result = array.copy()
    result[index] = value
    return result


def check_program(seed, folder, **options):
    text, reference = Program(seed, is_dynamic=seed % 2, depth=2).finish(12)
    (folder / "model.mlir").write_text(text)
    session = mxlstm.InferenceSession(folder / "model.mlir", **options)
    generator = np.random.default_rng(seed)
    for trips in [3, 0, 1, 4, 2]:
        a, b = generator.integers(1000, size=(2, 4, COLUMNS), dtype=np.int32)
        feeds = {"a": a.copy(), "b": b.copy(), "n": np.array(trips)}
        got = session.run(None, feeds)
        for actual, expected in zip(got, reference(a, b, trips), strict=True):
            np.testing.assert_array_equal(actual, expected)
        np.testing.assert_array_equal([feeds["a"], feeds["b"]], [a, b])


@pytest.mark.parametrize("seed", range(24))
def test_random_program(seed, tmp_path):
    check_program(seed, tmp_path, backend="loops")


@pytest.mark.parametrize("seed", range(24, 28))
def test_random_program_through_kernels(seed, tmp_path):
    check_program(seed, tmp_path, backend="halide")


@pytest.mark.parametrize("backend", ["halide", "loops"])
def test_tensor_outgrows_its_static_start(backend, tmp_path):
    (tmp_path / "model.mlir").write_text("""
    func.func @main(%x: tensor<2xf32> {mx.name = "x"}) -> tensor<?xf32> {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %start = tensor.cast %x : tensor<2xf32> to tensor<?xf32>
      %y = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %start) -> tensor<?xf32> {
        %b = tensor.concat dim(0) %a, %a
          : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
        scf.yield %b : tensor<?xf32>
      }
      return %y : tensor<?xf32>
    }""")
    session = mxlstm.InferenceSession(tmp_path / "model.mlir", backend=backend)
    x = np.array([1, 2], np.float32)
    np.testing.assert_array_equal(session.run(None, {"x": x})[0], np.tile(x, 8))
