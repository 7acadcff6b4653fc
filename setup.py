import re
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
PADDLE = ">=3.3,<3.4"
# PaddleNLP needs tool-helpers, whose builds for NumPy 2 are for these machines alone. Only --dataset uses it.
HAS_PADDLENLP = "sys_platform == 'linux' and platform_machine == 'x86_64' and python_version < '3.12'"
PADDLENLP = [
    "paddlenlp>=2.8.1,<2.9",
    # It does not import without these.
    "aistudio-sdk==0.2.6",
    "huggingface_hub<1",
    "pip",
    "setuptools<81",
]
TRAINING = [
    "matplotlib>=3.7,<4",
    "onnx>=1.16,<2",
    "paddle2onnx>=2.0.1,<3",
    "setuptools",  # Paddle imports it, and declares it only for Python 3.12
    "visualdl>=2.5,<3",
    *(f"{requirement}; {HAS_PADDLENLP}" for requirement in PADDLENLP),
]

setup(
    name="unimo-sum",
    version=re.findall(r'__version__ = "(.+)"', (HERE / "unimo_sum/__init__.py").read_text(encoding="utf-8"))[0],
    description="Train and run UNIMO summarizers and headline writers on PaddlePaddle",
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.10,<3.13",  # paddle2onnx has no build for 3.13
    packages=find_packages(include=["unimo_sum*"]),
    package_data={
        "unimo_sum": ["configs/*.yaml", "py.typed"],
        "unimo_sum.metrics": ["page.html"],
        "unimo_sum.serving": ["page/*"],
    },
    entry_points={"console_scripts": ["unimo-sum = unimo_sum.cli:main"]},
    # Enough to score, and to run and serve an export.
    install_requires=[
        "cmarkgfm>=2024.11.20",
        "fastapi>=0.115,<1",
        "filelock>=3.12,<5",
        "httpx2>=2.12,<3",
        "huggingface_hub>=0.36,<2",
        "jieba>=0.42,<1",
        "jinja2>=3.1,<4",
        "joblib>=1.3,<2",
        "lxml>=5.2,<7",
        "ml_dtypes>=0.5,<1",
        "numpy>=2.2.5,<3",  # from here on, an array made from a tensor can be written to
        "onnxruntime>=1.23,<2",  # from here on, it can be handed its weights in memory
        "openai>=3.76,<4",
        "openpyxl>=3.1.3,<4",
        "prometheus-client>=0.20,<1",
        "psutil>=5.9,<8",
        "pyarrow>=16",
        "pydantic>=2.10,<3",
        "pypdfium2>=5,<6",
        "pysubs2>=1.7,<2",
        "python-docx>=1.1,<2",
        "pyyaml>=6,<7",
        "rapidfuzz>=3,<5",
        "requests>=2.31,<3",
        "rouge>=1.0.1,<2",
        "sacrebleu>=2.4,<3",
        "safetensors>=0.6,<1",
        "selectolax>=1.0,<2",
        "sentencepiece>=0.2,<1",
        "tokenizers>=0.20,<1",  # 1.0 has no offsets
        "tqdm>=4.66,<5",
        "uvicorn>=0.30,<1",
    ],
    extras_require={
        # The two builds write to the same folder, so neither can be a plain requirement.
        "cpu": [f"paddlepaddle{PADDLE}", *TRAINING],
        "gpu": [f"paddlepaddle-gpu{PADDLE}", *TRAINING],
        "train": TRAINING,  # beside a Paddle that is there already
        "test": [
            "httpx",
            "hypothesis",
            "import-linter",
            "mypy",
            "playwright",
            "pytest",
            "pytest-xdist",
            "rouge-score",
            "ruff",
            "scipy",
            "types-PyYAML",
            "types-requests",
        ],
    },
)
