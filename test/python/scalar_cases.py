"""Every scalar op and cast of a kernel, alone and in chains, on edge values."""

import itertools
import math
import random
from typing import NamedTuple

import numpy as np
from ml_dtypes import bfloat16, finfo

REALS = {"f16": np.float16, "bf16": bfloat16, "f32": np.float32, "f64": np.float64}
INTEGERS = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64}
DTYPES = {"i1": np.bool_, **INTEGERS, **REALS}

# Each of 19 values meets each other. That fills vectors of any width, and leaves a
# tail.
SIDE = 19


def get_bits(t):
    return int(t.lstrip("bfi"))


def list_edges(t):
    if t == "i1":
        return [False, True]
    if t in REALS:
        finite = [0.0, -0.0, 0.3, -0.5, 1, -1, 2.5, -3.5, 20, -100, 200, 1e-20]
        large = [8388607.5, -3e9, 1e30, float(finfo(REALS[t]).max)]
        return [*finite, *large, math.inf, -math.inf, math.nan]
    top = 2 ** (get_bits(t) - 1)
    small = [0, 1, -1, 2, -2, 3, 7, -7, 100, 127, -128]
    middle = [255, 256, 65535, 2**31 + 129, top // 2 + 1]
    return [*small, *middle, top - 1, -top, 1 - top]


def list_convertible(t, low, high):
    """Returns floats that are within the range of an integer, however rounded."""
    high = min(high, float(finfo(REALS[t]).max))
    fractions = [0.001, 0.49, 0.51, 0.79, 0.99]
    values = [0.0, 0.5, 0.99, 1, 2.5, 3, 100, *(high * f for f in fractions)]
    return values + [-v for v in values[2:9]] * (low < 0)


def list_values(name):
    """Returns what an input holds. Its name is a role, and then its type."""
    role, t = name.split("_")
    if role in "ab":
        return list_edges(t)
    if role == "divisor":
        return [v for v in list_edges(t) if to_array([v], t)[0] not in (0, -1)]
    if role == "shift":
        return [0, 1, 3, 7, get_bits(t) - 1]
    bits = int(role[1:])
    if role[0] == "u":
        return list_convertible(t, 0, 2**bits - 1)
    return list_convertible(t, -1, 2 ** (bits - 1) - 1)


def to_array(values, t):
    if t in INTEGERS:
        values = np.array([v % 2**64 for v in values], np.uint64)
    with np.errstate(over="ignore"):
        return np.array(values).astype(DTYPES[t])


def make_input(name):
    values = np.resize(to_array(list_values(name), name.split("_")[1]), SIDE)
    is_second = name.startswith(("b_", "divisor", "shift"))
    return np.tile(values, SIDE) if is_second else np.repeat(values, SIDE)


class Op(NamedTuple):
    # MLIR, in which {} are the operands.
    text: str
    source: str
    result: str
    # The role of the input that is its second operand, if it has one.
    second: str | None = None
    # Only for this role's values is its first operand sure to have a result.
    first: str | None = None
    is_exact: bool = True


def list_casts(t):
    for to in DTYPES:
        widens = get_bits(to) > get_bits(t)
        if t in REALS and to in INTEGERS:
            for name, role in [("fptosi", "s"), ("fptoui", "u")]:
                text = f"arith.{name} {{}} : {t} to {to}"
                yield Op(text, t, to, first=f"{role}{get_bits(to)}")
        if get_bits(to) == get_bits(t) and to != t:
            yield Op(f"arith.bitcast {{}} : {t} to {to}", t, to, first="a")
        if t not in REALS and to in REALS:
            names = ["sitofp", "uitofp"]
        elif (t in REALS) != (to in REALS) or get_bits(to) == get_bits(t):
            names = []
        elif t in REALS:
            names = ["extf" if widens else "truncf"]
        else:
            names = ["extsi", "extui"] if widens else ["trunci"]
        for name in names:
            yield Op(f"arith.{name} {{}} : {t} to {to}", t, to)


def list_arithmetic(t):
    def each(form, names, result=t, **kind):
        return [Op(f"{form % name} : {t}", t, result, **kind) for name in names.split()]

    binary, unary = "arith.%s {}, {}", "math.%s {}"
    if t == "i1":
        return [
            *each(binary, "andi ori xori maxui minui", second="b"),
            *each("arith.cmpi %s, {}, {}", "eq ne slt sge ult uge", second="b"),
        ]
    if t in INTEGERS:
        total = "addi subi muli maxsi minsi maxui minui andi ori xori"
        divisions = "divsi remsi floordivsi ceildivsi divui remui"
        orders = "eq ne slt sle sgt sge ult ule ugt uge"
        return [
            *each(binary, total, second="b"),
            *each(binary, divisions, second="divisor"),
            *each(binary, "shli shrui shrsi", second="shift"),
            *each("arith.cmpi %s, {}, {}", orders, "i1", second="b"),
            *each(unary, "absi"),
        ]
    exact = "addf subf mulf divf maximumf minimumf maxnumf minnumf"
    orders = "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno"
    ops = [
        *each(binary, exact, second="b"),
        *each("arith.%s {}", "negf"),
        *each(unary, "absf floor ceil trunc roundeven sqrt"),
        *each(unary, "isnan isinf isfinite", "i1"),
        *each("arith.cmpf %s, {}, {}", orders, "i1", second="b"),
        *each("math.%s {}, {}", "copysign", second="b"),
    ]
    if get_bits(t) < 32:
        return ops
    functions = """rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan
        sinh cosh tanh asinh acosh atanh erf"""
    return [
        *ops,
        *each(binary, "remf", second="b"),
        *each(unary, functions, is_exact=False),
        *each("math.%s {}, {}", "powf atan2", second="b", is_exact=False),
    ]


CASTS = {t: list(list_casts(t)) for t in DTYPES}
ARITHMETIC = {t: list_arithmetic(t) for t in DTYPES}


class Step(NamedTuple):
    op: Op
    # A number that takes the place of the second input.
    constant: object = None


def may_follow(chain, op):
    """Whether the result is defined, and has to be the same to the bit."""
    earlier = " ".join(step.op.text for step in chain)
    # Kernels fuse multiply-adds, and their maximum of 0 and -0 is either.
    if "mulf" in earlier and any(name in op.text for name in ["addf", "subf"]):
        return False
    return op.is_exact and op.first is None and chain[-1].op.is_exact


def list_chains(count=400):
    ops = [op for t in DTYPES for op in [*CASTS[t], *ARITHMETIC[t]]]
    casts = list(itertools.chain(*CASTS.values()))
    chains = [[Step(op)] for op in ops]
    rng = random.Random(0)

    def extend(chain, choices):
        op = rng.choice([op for op in choices if may_follow(chain, op)])
        is_constant = op.second and rng.random() < 0.5
        values = list_values(f"{op.second or 'b'}_{op.source}")
        return [*chain, Step(op, rng.choice(values) if is_constant else None)]

    # Halide's simplifier merges a cast with what follows it.
    for cast in casts:
        chains.append(extend([Step(cast)], CASTS[cast.result]))
        chains.append(extend([Step(cast)], ARITHMETIC[cast.result]))
        if cast.first not in (None, "a"):
            add = ARITHMETIC[cast.result][0]
            chains.append([Step(cast), Step(add, 10)])
    for _ in range(count):
        chain = [Step(rng.choice([op for op in ops if op.is_exact]))]
        for _ in range(rng.randint(1, 3)):
            t = chain[-1].op.result
            chain = extend(chain, rng.choice([CASTS, ARITHMETIC])[t])
        chains.append(chain)
    return chains


def spell_constant(number, t):
    array = to_array([number], t)
    if t in REALS:
        return hex(array.view(f"u{array.itemsize}")[0])
    return str(int(array[0]))


def spell_chain(chain, name):
    """Returns the lines that compute %name, and the inputs that they read."""
    first = chain[0].op
    inputs = [f"{first.first or 'a'}_{first.source}"]
    lines, value = [], f"%{inputs[0]}"
    for index, (op, constant) in enumerate(chain):
        other = f"%{op.second}_{op.source}"
        if constant is not None:
            other, number = f"%{name}_c{index}", spell_constant(constant, op.source)
            lines.append(f"{other} = arith.constant {number} : {op.source}")
        elif op.second:
            inputs.append(other[1:])
        text = op.text.format(value, other)
        value = f"%{name}" if index == len(chain) - 1 else f"%{name}_{index}"
        lines.append(f"{value} = {text}")
    return lines, inputs


def write_model(chains, size):
    """Returns MLIR with an output for each chain, and the names of its inputs.

    Chains share kernels, which compile in far less time than one each would.
    """

    def spell(types):
        return ", ".join(f"tensor<{size}x{t}>" for t in types)

    body, names = [], {}
    length = "%length" if size == "?" else ""
    for start in range(0, len(chains), 24):
        group = dict(enumerate(chains[start : start + 24], start))
        spelled = [spell_chain(chain, f"v{index}") for index, chain in group.items()]
        inputs = {name: name.split("_")[1] for _, used in spelled for name in used}
        names |= inputs
        results = {index: chain[-1].op.result for index, chain in group.items()}
        maps = ", ".join(["affine_map<(i) -> (i)>"] * (len(inputs) + len(results)))
        scalars = [*inputs.items(), *((f"old{k}", t) for k, t in results.items())]
        body += [
            *(
                f"%e{k} = tensor.empty({length}) : {spell([t])}"
                for k, t in results.items()
            ),
            f"{', '.join(f'%r{k}' for k in results)} = linalg.generic",
            f'  {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}',
            f"  ins({', '.join(f'%in_{n}' for n in inputs)} "
            f": {spell(inputs.values())})",
            f"  outs({', '.join(f'%e{k}' for k in results)} "
            f": {spell(results.values())}) {{",
            f"^body({', '.join(f'%{name}: {t}' for name, t in scalars)}):",
            *(line for lines, _ in spelled for line in lines),
            f"linalg.yield {', '.join(f'%v{k}' for k in results)}",
            f"  : {', '.join(results.values())} }} -> ({spell(results.values())})",
        ]
    name, t = next(iter(names.items()))
    arguments = ", ".join(f"%in_{name}: {spell([t])}" for name, t in names.items())
    types = spell(chain[-1].op.result for chain in chains)
    lines = [
        f"func.func @main({arguments}) -> ({types}) {{",
        "%zero = arith.constant 0 : index",
        f"%length = tensor.dim %in_{name}, %zero : {spell([t])}",
        *body,
        f"return {', '.join(f'%r{k}' for k in range(len(chains)))} : {types} }}",
    ]
    return "\n".join(lines), list(names)
