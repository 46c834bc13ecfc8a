# The targets are `cpu` and `cuda`, and the context is the repository's root.
#
# Ray needs the same Python on every node, so both images share one base. PyTorch's wheels bring
# the CUDA libraries. Nothing is in a virtual environment, which a login shell would drop from PATH.

ARG PYTHON_IMAGE=python:3.11.16-slim-bookworm

FROM ${PYTHON_IMAGE} AS libraries
ENV PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore
# KubeRay probes Serve's workers with wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini wget \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 newsprism \
    && useradd --uid 10001 --gid 10001 --create-home newsprism
COPY infra/image/requirements.txt /opt/newsprism/
RUN pip install --no-deps --requirement /opt/newsprism/requirements.txt

FROM libraries AS package
WORKDIR /source
COPY . .
ARG EXTRA_BACKBONES=""
RUN pip wheel --no-deps --no-build-isolation --wheel-dir /wheels . \
    && pip install --no-deps /wheels/*.whl
RUN python infra/image/backbones.py list ${EXTRA_BACKBONES} > /backbones.txt

# This stage sees only the list, so a change to the code downloads nothing again.
FROM libraries AS backbones
COPY infra/image/backbones.py /
COPY --from=package /backbones.txt /
RUN python /backbones.py fetch /opt/backbones < /backbones.txt

FROM libraries AS common
LABEL org.opencontainers.image.title=newsprism
COPY --from=backbones /opt/backbones /opt/backbones
COPY --chmod=755 infra/image/newsprism-retry /usr/local/bin/
ENV NEWSPRISM_BACKBONES=/opt/backbones \
    HF_HUB_OFFLINE=1 \
    RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled \
    PYTHONUNBUFFERED=1
WORKDIR /home/newsprism
EXPOSE 8000
ENTRYPOINT ["tini", "--"]
CMD ["newsprism", "--help"]

FROM common AS cuda
# Triton, which PyTorch calls for some operations, compiles its launcher at run time.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
COPY infra/image/requirements-cuda.txt /opt/newsprism/
RUN pip install --no-deps --requirement /opt/newsprism/requirements-cuda.txt
RUN --mount=from=package,source=/wheels,target=/wheels pip install --no-index /wheels/*.whl
# Some clusters mount the driver here, and leave finding it to the image.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001
RUN --network=none --mount=source=infra/image,target=/image python /image/backbones.py check

FROM common AS cpu
COPY infra/image/requirements-cpu.txt /opt/newsprism/
RUN pip install --no-deps --requirement /opt/newsprism/requirements-cpu.txt
RUN --mount=from=package,source=/wheels,target=/wheels pip install --no-index /wheels/*.whl
USER 10001:10001
RUN --network=none --mount=source=infra/image,target=/image python /image/backbones.py check
