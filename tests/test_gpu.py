from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import onnx
import pytest

from helpers import refusal, thalweg
from thalweg.config import ModelConfig
from thalweg.errors import ThalwegError
from thalweg.inference.cpu import CpuRuntime, open_session
from thalweg.inference.gpu import builder, cuda
from thalweg.inference.gpu.engines import CachedEngine
from thalweg.inference.model_file import ModelFile
from thalweg.inference.precision import derive, graph_in
from thalweg.inference.runtimes import open_tensorrt, prepare_engine
from thalweg.inference.segmenter import Segmenter
from thalweg.inference.self_check import check_frame, require_agreement

HAS_GPU = cuda.gpu_name() is not None
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="CUDA finds no GPU here")
needs_tensorrt = pytest.mark.skipif(not builder.installed(), reason="TensorRT is not installed")
OFFERED = [(name, p) for name in ("water", "spill") for p in ModelFile.open(name).card.precisions]
OFFERED += [("flood", "fp16"), ("waste", "fp16")]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("THALWEG_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize(("name", "precision"), OFFERED)
def test_each_precision_is_in_the_graph_and_agrees_with_the_cpu(name, precision):
    model = ModelFile.open(name)
    graph = graph_in(model, precision)
    onnx.checker.check_model(graph, full_check=True)
    kinds = {tensor.data_type for tensor in graph.graph.initializer}
    assert (onnx.TensorProto.FLOAT16 in kinds) == (precision != "fp32")
    assert any(node.op_type == "QuantizeLinear" for node in graph.graph.node) == (
        precision == "int8"
    )
    session = open_session(graph)

    class Derived:
        name = precision

        def run(self, image):
            return [plane[0] for plane in session.run(None, {"image": image[None]})]

    require_agreement(Derived(), model)


def test_a_runtime_that_disagrees_with_the_cpu_is_an_error():
    with pytest.raises(ThalwegError, match="disagrees with the CPU"):
        require_agreement(CpuRuntime(ModelFile.open("spill")), ModelFile.open("water"))


@needs_tensorrt
@pytest.mark.parametrize(("name", "precision"), OFFERED)
def test_nvidias_builder_takes_every_shipped_model(name, precision):
    cached, engine = prepare_engine(ModelFile.open(name), precision)
    assert len(engine) > 10_000_000 and cached.read() == engine
    assert cached.is_trusted(engine) == HAS_GPU


@needs_tensorrt
def test_a_damaged_or_foreign_engine_is_rebuilt_not_loaded():
    water = ModelFile.open("water")
    cached, _ = prepare_engine(water, "fp16")
    content = cached.path.read_bytes()
    other = CachedEngine(water, "fp32")
    other.path.write_bytes(content)
    cached.path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert other.read() is None and cached.read() is None
    assert prepare_engine(water, "fp16")[1] == cached.read()


@needs_tensorrt
def test_a_graph_that_tensorrt_rejects_is_named(tmp_path):
    graph = derive(ModelFile.open("water").graph(), "fp16", {})
    graph.graph.node[-1].op_type = "Nonsense"
    with pytest.raises(ThalwegError, match="cannot read the graph"):
        builder.build_engine(graph.SerializeToString(), "fp16", tmp_path / "timings")


@needs_tensorrt
def test_the_command_writes_an_engine(tmp_path):
    result = thalweg("engine", "build", "water", "--out", tmp_path / "water.engine")
    assert "fp16" in result.stdout and (tmp_path / "water.engine").stat().st_size > 10_000_000
    assert "no such file" in refusal(thalweg("engine", "build", "nothing.onnx"))


@pytest.mark.parametrize(
    ("name", "version", "expected"),
    [
        ("tensorrt", (8, 6), ("EXPLICIT_BATCH", ["FP16"])),
        ("tensorrt", (10, 3), ("EXPLICIT_BATCH", ["FP16"])),
        ("tensorrt", (10, 13), ("STRONGLY_TYPED", [])),
        ("tensorrt", (11, 0), ("STRONGLY_TYPED", [])),
        ("tensorrt_rtx", (1, 2), ("STRONGLY_TYPED", [])),
    ],
)
def test_each_version_is_asked_for_fp16_in_its_own_way(name, version, expected):
    assert builder.flags_for(name, version, "fp16") == expected


@pytest.mark.skipif(HAS_GPU, reason="there is a GPU here")
def test_a_gpu_that_cannot_be_used_is_reported(monkeypatch, caplog):
    monkeypatch.setattr(cuda, "has_gpu_hardware", lambda: True)
    model = ModelFile.open("water")
    assert "runs on the CPU" in Segmenter(model).runtime.caution
    assert "runs on the CPU" in caplog.text
    with pytest.raises(ThalwegError, match="runtime is tensorrt, but"):
        Segmenter(model, ModelConfig(runtime="tensorrt"))


def use_stand_in(monkeypatch, failing=None):
    pytest.importorskip("cuda.bindings", reason="cuda-bindings is not installed")
    if HAS_GPU:
        pytest.skip("the real CUDA runs here")
    from cuda_stand_in import CudaStandIn

    stand_in = CudaStandIn(failing)
    monkeypatch.setattr(cuda, "api", lambda: stand_in)
    return stand_in


def splitter(urgent=True):
    """In place of an engine: copies the input's first and last thirds to the two outputs."""

    def enqueue(stream, buffers):
        kind = cuda.api().cudaMemcpyKind.cudaMemcpyDeviceToDevice
        cuda.call("cudaMemcpyAsync", buffers[1], buffers[0], 3072, kind, stream)
        cuda.call("cudaMemcpyAsync", buffers[2], buffers[0] + 6144, 3072, kind, stream)

    return cuda.CapturedRun([(48, 64, 3), (48, 64), (48, 64)], enqueue, urgent)


def assert_safe_from_threads(runs):
    images = np.random.default_rng(0).integers(0, 256, (64, 48, 64, 3), np.uint8)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda i: runs[i % len(runs)].run(images[i]), range(64)))
    assert (np.array(results) == images.reshape(64, 3, 48, 64)[:, ::2]).all()
    for run in runs:
        run.close()
        run.close()
        with pytest.raises(cuda.CudaError, match="closed"):
            run.run(images[0])


@pytest.mark.gpu
@needs_gpu
def test_buffers_streams_and_graphs_on_a_real_gpu():
    assert_safe_from_threads([splitter(), splitter(urgent=False)])


def test_a_frame_allocates_nothing_and_closing_frees_everything(monkeypatch):
    stand_in = use_stand_in(monkeypatch)
    assert_safe_from_threads([splitter()])
    assert stand_in.calls.count("cudaMalloc") == 3 and stand_in.calls.count("cudaGraphLaunch") == 64
    assert stand_in.held == {}


@pytest.mark.parametrize("failing", ["cudaMalloc", "cudaMemcpyAsync", "cudaGraphInstantiate"])
def test_a_failed_call_is_named_and_leaks_nothing(monkeypatch, failing):
    stand_in = use_stand_in(monkeypatch, failing)
    with pytest.raises(cuda.CudaError, match=f"{failing} failed: cudaErrorMemoryAllocation"):
        splitter()
    assert stand_in.held == {}


@pytest.mark.gpu
@needs_gpu
@needs_tensorrt
@pytest.mark.parametrize(("name", "precision"), OFFERED)
def test_real_engines_agree_with_the_cpu_from_any_thread(name, precision):
    model = ModelFile.open(name)
    with closing(open_tensorrt(model, precision)) as runtime, ThreadPoolExecutor(4) as pool:
        results = list(pool.map(runtime.run, [check_frame()] * 8))
    expected, _ = CpuRuntime(model).run(check_frame())
    assert all((classes == expected).mean() > 0.99 for classes, _ in results)
