# MinIO has stopped publishing images. These are conda-forge's builds, which the tests use too.
FROM mambaorg/micromamba:2.3.3
RUN micromamba install --yes --name base --override-channels --channel conda-forge \
        minio-server=2025.01.20.14.49.07 minio-client=2025.08.13.08.35.41 \
    && micromamba clean --all --yes
ENV PATH=/opt/conda/bin:$PATH
USER root
RUN install --directory --owner "$MAMBA_USER" /data
USER $MAMBA_USER
