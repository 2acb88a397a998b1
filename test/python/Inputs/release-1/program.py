"""Uses the package on the model argv[1], and prints what it learns as JSON."""

import json
import sys

import mxlstm
import numpy as np

x = (np.arange(18, dtype=np.float32) / 8 - 1).reshape(3, 2, 3)
h = np.zeros((1, 2, 9), np.float32)
settings = mxlstm.SessionOptions()
settings.intra_op_num_threads = 1
plain = mxlstm.InferenceSession(sys.argv[1], settings, ["CPUExecutionProvider"])
stream = mxlstm.InferenceSession(sys.argv[1], state={"next": "h"}).new_stream()
stream.run(None, {"x": x})
saved = stream.get_state()
stream.reset_state()
stream.set_state(saved)
adjoint = mxlstm.InferenceSession(
    sys.argv[1], mode="adjoint", wrt=["head"], shapes={"x": x.shape, "h": h.shape}
)
seeds = {"d_y": x[:, :, :2].copy(), "d_next": h}
try:
    plain.run(None, {"x": x})
except mxlstm.InvalidArgument as error:
    refusal = str(error)
names = {
    "ports": [
        [port.name, port.type, port.shape]
        for session in (plain, stream, adjoint)
        for port in session.get_inputs() + session.get_outputs()
    ],
    "states": list(saved),
    "defaults": list(adjoint.get_defaults()),
    "refusal": refusal,
    "graph": plain.get_modelmeta().graph_name,
}
arrays = [
    *plain.run(["y"], {"x": x, "h": h}),
    *stream.run(None, {"x": x}),
    *adjoint.run(["d_head"], {"x": x, "h": h, **seeds}),
]
print(json.dumps([names, np.concatenate([a.ravel() for a in arrays]).tolist()]))
