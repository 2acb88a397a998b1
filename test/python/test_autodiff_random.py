"""Seeded random programs, whose derivatives must agree with finite differences."""

import itertools
import random

import numpy as np
import pytest
from derivatives import check_derivatives, in_sweep, write_function

M = "tensor<?x?xf64>"
ROW = "tensor<?xf64>"


class Program:
    """Writes ops on square matrices, within loops, branches and calls."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = (f"%v{number}" for number in itertools.count())
        self.functions = []

    def block(self, values, indexes, depth, results):
        """Returns the text of some ops, and values to end with."""
        values, lines = list(values), []
        kinds = [self.binary, self.unary, self.product, self.move_row, self.column_sum]
        if depth:
            kinds += [self.loop, self.loop, self.branch, self.call]
        for _ in range(self.random.randint(2, 5)):
            name = next(self.names)
            operands = self.random.choices(values[-5:], k=3)
            kind = self.random.choice(kinds)
            lines.append(kind(name, operands, values, indexes, depth - 1))
            # The sine keeps the values, and so the differences, in scale.
            lines.append(f"{name}_ = math.sin {name} : {M}")
            values.append(f"{name}_")
        others = self.random.choices(values, k=results - 1)
        return "\n".join(lines), [values[-1], *others]

    def binary(self, name, x, *_):
        op = self.random.choice(["addf", "subf", "mulf"])
        return f"{name} = arith.{op} {x[0]}, {x[1]} : {M}"

    def unary(self, name, x, *_):
        return f"{name} = math.{self.random.choice(['tanh', 'exp'])} {x[0]} : {M}"

    def product(self, name, x, *_):
        operands = f"ins({x[0]}, {x[1]} : {M}, {M}) outs({x[2]} : {M})"
        return f"{name} = linalg.matmul {operands} -> {M}"

    def move_row(self, name, x, _, indexes, depth):
        source, target = self.random.choices(indexes, k=2)
        return f"""
          {name}r = tensor.extract_slice {x[0]}[{source}, 0] [1, %n] [1, 1]
              : {M} to {ROW}
          {name} = tensor.insert_slice {name}r into {x[1]}[{target}, 0] [1, %n] [1, 1]
              : {ROW} into {M}"""

    def column_sum(self, name, x, _, indexes, depth):
        row = self.random.choice(indexes)
        return f"""
          {name}r = tensor.extract_slice {x[0]}[{row}, 0] [1, %n] [1, 1] : {M} to {ROW}
          {name}s = linalg.reduce {{ arith.addf }} ins({x[1]} : {M})
              outs({name}r : {ROW}) dimensions = [0]
          {name} = linalg.broadcast ins({name}s : {ROW}) outs({x[2]} : {M})
              dimensions = [1]"""

    def loop(self, name, x, values, indexes, depth):
        low = self.random.choice(["%c0", "%c0", *indexes])
        carried = [f"{name}a", f"{name}b"]
        body, ends = self.block(
            [*values, *carried], [*indexes, f"{name}i", f"{name}j"], depth, 2
        )
        return f"""
          {name}, {name}x = scf.for {name}i = {low} to %n step %c1
              iter_args({name}a = {x[0]}, {name}b = {x[1]}) -> ({M}, {M}) {{
            {name}j = arith.subi %last, {name}i : index
            {body}
            scf.yield {", ".join(self.random.sample(ends, 2))} : {M}, {M}
          }}"""

    def branch(self, name, _, values, indexes, depth):
        sides = [self.block(values, indexes, depth, 1) for _ in range(2)]
        first, second = (f"{{ {ops}\nscf.yield {end} : {M} }}" for ops, (end,) in sides)
        return f"""
          {name}c = arith.cmpi eq, {self.random.choice(indexes)}, %last : index
          {name} = scf.if {name}c -> {M} {first} else {second}"""

    def call(self, name, x, values, indexes, depth):
        body, (end,) = self.block(["%a", "%b"], ["%c0", "%last"], depth, 1)
        self.functions.append(f"""
          func.func private @{name[1:]}(%a: {M}, %b: {M}) -> {M} {{
            {PROLOGUE}
            {body}
            return {end} : {M}
          }}""")
        signature = f"({M}, {M}) -> {M}"
        return f"""
          {name}t = func.call @{name[1:]}({x[0]}, {x[1]}) : {signature}
          {name} = func.call @{name[1:]}({x[2]}, {name}t) : {signature}"""


PROLOGUE = f"""
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : {M}
  %last = arith.subi %n, %c1 : index
"""


@pytest.mark.parametrize("seed", [1, 2, *map(in_sweep, range(3, 25))])
def test_random_program(seed, tmp_path):
    program = Program(seed)
    body, ends = program.block(["%a", "%b", "%c"], ["%c0", "%last"], 2, 2)
    body += f"""
      %y = arith.addf {ends[0]}, %a : {M}
      %z = math.sin {ends[1]} : {M}"""
    model = write_function(
        tmp_path,
        dict.fromkeys("abc", M),
        dict.fromkeys("yz", M),
        PROLOGUE + body,
        "\n".join(program.functions),
    )
    feed = dict(zip("abc", np.random.default_rng(seed).uniform(-0.5, 0.5, (3, 3, 3))))
    wrt = ["a", "b"] if seed % 2 else None
    assert check_derivatives(model, feed, wrt, checkpoint=seed % 3 == 1) != 0
