"""InferenceSession."""

import json
import threading
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _compiler, _settings, _weights
from ._errors import CompileError, Error, InvalidArgument, ModelError, OpenInputs
from ._native import Library, Runner
from ._options import Options, PathLike, to_flags
from ._ports import Array, ModelMetadata, NodeArg
from ._settings import CPU, Providers, RunOptions, SessionOptions, warn_of_unmet
from ._source import Model, Source
from ._specialize import Specializer
from ._values import IOBinding, OrtValue

_PICKLE_VERSION = 1

#: These flags change the signature, which only a library can then tell.
_RESHAPING = ("--state", "--stream", "--batch-streams", "--mode", "--wrt")

_DATA_FOLDER = "session.model_external_initializers_file_folder_path"


def _read(model: Model, settings: SessionOptions) -> Source:
    """Reads a model, with the weights and files that the settings give."""
    folder = settings._entries.get(_DATA_FOLDER)
    if not settings._weights and not settings._files:
        return _compiler.read(model, folder)
    source = Source.read(model)
    content = bytes(source.content)
    if settings._weights:
        content = _weights.substitute(source, settings._weights)
    if settings._files:
        return Source(source.name, {source.name: content} | settings._files, None)
    return _compiler.read(content, folder or (source.path and source.path.parent))


def _fix_dimensions(
    source: Source, settings: SessionOptions, options: Options
) -> dict[str, Any]:
    """Returns the shapes of the inputs in which the settings fix a free size."""
    if not settings._dimensions and not settings._denoted:
        return {}
    if not source.is_onnx:
        raise InvalidArgument("only an ONNX file has free dimensions to fix")
    denoted = _weights.find_denoted(source) if settings._denoted else {}
    shapes = {}
    for name, _, shape in _compiler.describe(source, options)["inputs"]:
        fixed = [settings._dimensions.get(size, size) for size in shape or []]
        for axis, denotation in enumerate(denoted.get(name, [])):
            fixed[axis] = settings._denoted.get(denotation, fixed[axis])
        if fixed != (shape or []):
            shapes[name] = fixed
    return shapes


class InferenceSession:
    """A compiled model, with the interface of ONNX Runtime's class.

    The model is an ONNX file, an MLIR file or a library from mx-compile, as a
    path. ONNX files and libraries may also be bytes. `Options` lists the keyword
    arguments. Any number of threads may call `run` at once.
    """

    def __init__(
        self,
        path_or_bytes: Model,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        disabled_optimizers: Collection[str] | None = None,
        **options: Unpack[Options],
    ) -> None:
        warn_of_unmet(sess_options, providers)
        if sess_options and options.get("threads") is None:
            options["threads"] = sess_options.intra_op_num_threads or None
        self._settings = sess_options or SessionOptions()
        source = _read(path_or_bytes, self._settings)
        if shapes := _fix_dimensions(source, self._settings, options):
            options["shapes"] = shapes | dict(options.get("shapes") or {})
        _compiler.add_samples(source, options)
        self._open(source, options)
        if _settings.seed is not None:
            self.set_seed(_settings.seed)

    def _open(self, source: Source, options: Options) -> None:
        self._source, self._options, self._flags = source, options, to_flags(options)
        if (threads := options.get("threads")) is not None and threads < 1:
            raise InvalidArgument(f"threads must be at least 1, not {threads}")
        if source.is_library and (flags := to_flags({**options, "threads": None})):
            raise InvalidArgument(f"{flags[0]} cannot change a compiled library")
        self._model: Library | Specializer
        try:
            self._model = _compiler.load(source, self._flags)
        except OpenInputs:
            reshaped = any(flag.startswith(_RESHAPING) for flag in self._flags)
            if reshaped or not source.is_onnx:
                raise
            self._model = Specializer(source, options)
        self._start()

    def _derive(self, **changes: Unpack[Options]) -> Self:
        """Compiles the same model with other options."""
        other = object.__new__(type(self))
        other._settings = self._settings
        other._open(self._source, self._options | changes)
        return other

    def _start(self) -> None:
        self._properties = self._model.properties
        self._time_axes: dict[str, int] = {}
        #: The latest of the inputs that have no time, for a flush to repeat.
        self._steady: dict[str, Array] = {}
        self._run: Callable[..., list[Array]]
        if isinstance(self._model, Specializer):
            self._states = []
            self._run = self._model.run
        else:
            self._states = [name for name, _, _ in self._model.states]
            self._runner = Runner(self._model, self._options.get("threads") or 0)
            self._run = self._runner.run
            timelines = self._model.input_timelines
            self._time_axes = {name: axis for name, (axis, _) in timelines.items()}
            if 0 < len(timelines) < len(self._model.inputs):
                self._run = self._run_chunk

    def _keep_steady(self, feed: Mapping[str, Any]) -> None:
        self._steady = {n: np.array(feed[n]) for n in feed if n not in self._time_axes}

    def _run_chunk(
        self, names: Sequence[str] | None, feed: Mapping[str, Any], /, **control: Any
    ) -> list[Array]:
        results = self._runner.run(names, feed, **control)
        self._keep_steady(feed)
        return results

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """Returns the named outputs, or all of them, as new arrays."""
        if run_options:
            return self._run_with(output_names, input_feed, run_options, None)
        try:
            return self._run(output_names, input_feed)
        except InvalidArgument:
            if (feed := self._accommodate(input_feed)) is None:
                raise
        return self.run(output_names, feed)

    def _run_with(
        self,
        names: Sequence[str] | None,
        feed: Mapping[str, Any],
        options: RunOptions | None,
        places: dict[str, Array] | None,
    ) -> list[Array]:
        if options and options.terminate:
            raise ModelError("the call was refused, because terminate is set")
        try:
            return self._run(names, feed, places=places, stop=options and options._stop)
        except InvalidArgument:
            if (mended := self._accommodate(feed)) is None:
                raise
        return self._run_with(names, mended, options, places)

    def _accommodate(self, feed: Any) -> Any:
        """Mends a feed that was refused, or compiles for it. Returns the feed to try
        again, or None."""
        if scalars := self._unwrap_scalars(feed):
            return {**feed, **scalars}
        return feed if self._expose_initializers(feed) or self._fit(feed) else None

    def _unwrap_scalars(self, feed: Any) -> dict[str, Array]:
        """Returns the scalar inputs that are fed as vectors of one element."""
        return {
            name: np.reshape(feed[name], ())
            for name, _, shape in self._model.inputs
            if not shape
            and isinstance(feed, Mapping)
            and getattr(feed.get(name), "shape", None) == (1,)
        }

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Array], Any, str], None],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on a new thread, which gives `callback` the outputs or a message."""

        def work() -> None:
            try:
                outputs, message = self.run(output_names, input_feed, run_options), ""
            except Error as error:
                outputs, message = [], str(error)
            callback(outputs, user_data, message)

        threading.Thread(target=work).start()

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        feed = {name: value.numpy() for name, value in input_dict_ort_values.items()}
        return list(map(OrtValue, self.run(output_names, feed, run_options)))

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        if not iobinding._outputs:
            raise InvalidArgument("no output is bound")
        bound = iobinding._outputs
        places = {name: value.numpy() for name, value in bound.items() if value}
        iobinding._deliver(
            self._run_with(list(bound), iobinding._inputs, run_options, places)
        )

    def flush(self, input_feed: Mapping[str, Any] | None = None) -> list[Array]:
        """Ends a sequence in chunks, returns its last frames, and starts again.

        The feed may hold a last, shorter chunk. Inputs that have no time keep the
        values of the latest call, unless it gives others.
        """
        if not self._time_axes:
            raise InvalidArgument("only a model with stream= has a sequence to flush")
        feed = {**self._steady, **(input_feed or {})}
        if not feed.keys() & self._time_axes.keys():
            feed |= self._no_frames()
        return self._runner.flush(feed)

    def _no_frames(self) -> dict[str, Array]:
        feed = {}
        for name, dtype, shape in self._model.inputs:
            if name in self._time_axes:
                sizes = [int(size or 0) for size in shape]
                sizes[self._time_axes[name]] = 0
                feed[name] = np.empty(sizes, dtype)
        return feed

    def get_delays(self) -> dict[str, int]:
        """Returns the frames to drop from the start of each output in chunks."""
        if isinstance(self._model, Specializer):
            return {}
        return {n: delay for n, (_, delay) in self._model.output_timelines.items()}

    def run_streams(
        self,
        streams: Sequence[Self],
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
    ) -> list[Array]:
        """Advances sessions from `new_stream` by a frame or a chunk each.

        Every input and output has a new first axis, with a row for each stream.
        """
        if isinstance(self._model, Specializer) or not self._model.batches_streams:
            raise InvalidArgument("run_streams needs a model with batch_streams=True")
        runners = [stream._runner for stream in streams]
        results = self._runner.run_streams(runners, output_names, input_feed)
        if 0 < len(self._time_axes) < len(input_feed):
            for row, stream in enumerate(streams):
                stream._keep_steady({n: v[row] for n, v in input_feed.items()})
        return results

    def _fit(self, feed: Any) -> bool:
        """Compiles again if a first chunk has other sizes than were assumed.

        A model in chunks has static shapes, so a batch that is left open is 1.
        """
        if not self._time_axes or not self._source.is_onnx or self.get_state():
            return False
        if not isinstance(feed, Mapping):
            return False
        shapes = dict(self._options.get("shapes") or {})
        fitted: dict[str, list[int | None]] = {}
        for name, _, shape in self._model.inputs:
            sizes: list[int | None] = list(np.shape(feed.get(name, 0)))
            if name in shapes or len(sizes) != len(shape) or sizes == list(shape):
                continue
            if (axis := self._time_axes.get(name)) is not None:
                if sizes[axis] != shape[axis]:
                    return False
                sizes[axis] = None
            fitted[name] = sizes
        if not fitted:
            return False
        try:
            other = self._derive(shapes=shapes | fitted)
        except CompileError:
            return False
        self.__dict__.update(other.__dict__)
        self._start()
        return True

    def _expose_initializers(self, feed: Any) -> bool:
        """Compiles again if a feed overrides initializers that became weights."""
        if not self._source.is_onnx or not isinstance(feed, Mapping):
            return False
        unknown = feed.keys() - {name for name, _, _ in self._model.inputs}
        unknown -= {*self._states, *(self._options.get("constants") or {})}
        if not unknown or unknown - {
            port.name for port in self.get_overridable_initializers()
        }:
            return False
        state = self.get_state()
        names = [*(self._options.get("overridable") or []), *sorted(unknown)]
        self._open(self._source, self._options | {"overridable": names})
        self.set_state(state)
        return True

    def _is_marked(self, kind: str, name: str) -> bool:
        return f"{kind}.{name}" in self._properties

    def get_inputs(self) -> list[NodeArg]:
        return [
            NodeArg._from_port(port, self._is_marked("optional", port[0]))
            for port in self._model.inputs
            if not self._is_marked("overridable", port[0])
        ]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """Returns the initializers that a call may feed."""
        if self._source.is_onnx:
            ports = _compiler.describe(self._source, self._options)["overridable"]
            return [NodeArg._from_port((n, t, shape or [])) for n, t, shape in ports]
        ports = [p for p in self._model.inputs if self._is_marked("overridable", p[0])]
        return [NodeArg._from_port(port) for port in ports]

    def get_outputs(self) -> list[NodeArg]:
        return [NodeArg._from_port(port) for port in self._model.outputs]

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata._from_properties(self._properties)

    def get_providers(self) -> list[str]:
        return [CPU]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU: {}}

    def end_profiling(self) -> str:
        """Returns no file's name, since none is written."""
        return ""

    def get_profiling_start_time_ns(self) -> int:
        return 0

    def disable_fallback(self) -> None:
        """Does nothing, since there is no other provider to fall back on."""

    enable_fallback = disable_fallback

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        warn_of_unmet(None, providers)

    def get_session_options(self) -> SessionOptions:
        return self._settings

    def get_defaults(self) -> dict[str, Array]:
        """Returns the stored value of each weight that `wrt` names."""
        stored = self._model.copy_defaults() if isinstance(self._model, Library) else {}
        return {
            name: value
            for name, value in stored.items()
            if not self._is_marked("optional", name)
            and not self._is_marked("overridable", name)
        }

    def save_onnx(self, path: PathLike, weights: Mapping[str, ArrayLike]) -> None:
        """Writes a copy of the ONNX model, in which the named weights are new."""
        _weights.write_copy(self._source, weights, path)

    def get_ir(self, stage: str = "imported") -> str:
        """Returns the model after a stage that `mx-compile --emit` knows.

        For a model that is specialised on use, it is the latest variant's.
        """
        if self._source.is_library:
            raise InvalidArgument("a compiled library has no IR")
        model = self._model
        flags = model.flags if isinstance(model, Specializer) else self._flags
        emit = [*flags, f"--emit={stage}"]
        return _compiler.capture("mx-compile", self._source, emit).decode()

    def get_partition(self) -> Any:
        """Returns what `device` runs where, as a dictionary, or None without one."""
        model = self._model
        return json.loads(model.partition) if isinstance(model, Library) else None

    def new_stream(self) -> Self:
        """Returns a session that shares this one's code, with fresh state."""
        if not self._states:
            warnings.warn(
                "this model has no state, so its streams remember nothing between "
                "calls. Use stream={input: (axis, chunk)} for an export of whole "
                "sequences, or state={output: input} for one with ports for its state",
                stacklevel=2,
            )
        stream = object.__new__(type(self))
        stream.__dict__.update(self.__dict__)
        stream._start()
        return stream

    def reset_state(self) -> None:
        """Starts the stream again."""
        if self._states:
            self._runner.reset_state()

    def set_seed(self, seed: int) -> None:
        """Starts the model's random numbers again from `seed`."""
        if not 0 <= seed < 2**64:
            raise InvalidArgument(f"a seed is from 0 to 2**64 - 1, not {seed}")
        model = self._model
        (model if isinstance(model, Specializer) else self._runner).set_seed(seed)

    def get_state(self) -> dict[str, Array]:
        """Returns a copy of the state, by the names of the inputs that it feeds.

        A state that has been neither run nor set since a reset is left out.
        """
        values = {n: self._runner.get_state(i) for i, n in enumerate(self._states)}
        return {name: value for name, value in values.items() if value is not None}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Replaces the named states with copies of these arrays."""
        for name, value in state.items():
            if name not in self._states:
                raise InvalidArgument(
                    f"the model has no state {name!r}; its states are {self._states}"
                )
            self._runner.set_state(self._states.index(name), value)

    def __getstate__(self) -> dict[str, Any]:
        """Gives the model itself, so that a worker compiles for its processor."""
        return {
            "version": _PICKLE_VERSION,
            "source": self._source,
            "options": self._options,
            "settings": self._settings,
            "state": self.get_state(),
            "steady": self._steady,
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        if saved["version"] > _PICKLE_VERSION:
            raise InvalidArgument("this session was pickled by a newer mxlstm")
        self._settings = saved["settings"]
        self._open(saved["source"], saved["options"])
        self.set_state(saved["state"])
        self._steady = saved.get("steady", {})
