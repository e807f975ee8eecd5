"""TensorFlow, without its start-up noise and with repeatable results. Import it only when it is needed."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# The steps are too small to share out, and a second thread would only spin on a core that pathfinding needs.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")

# Some of the noise is written by C++ code before any log level applies.
_stderr = os.dup(2)
with open(os.devnull, "w") as _nowhere:  # noqa: PTH123
    os.dup2(_nowhere.fileno(), 2)
    try:
        import tensorflow as tf

        tf.get_logger().setLevel("ERROR")
        tf.config.experimental.enable_op_determinism()
        tf.function(lambda x: x + 1, jit_compile=True)(tf.constant(0.0))
    finally:
        os.dup2(_stderr, 2)
        os.close(_stderr)

__all__ = ["tf"]
