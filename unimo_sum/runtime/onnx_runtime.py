"""ONNX Runtime, imported with its telemetry off. Every other module takes it from here."""

import os

# It is read once, as the library starts. The function that turns events off comes too late for the device's id.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as errors

__all__ = ["errors", "onnxruntime"]
