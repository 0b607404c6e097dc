# From the repository's root:
#   docker build -f deploy/Dockerfile --target cpu -t temper:cpu .
#   docker build -f deploy/Dockerfile --target cuda -t temper:cuda .
# Add --build-arg CUDA=cuda12 for drivers before 580. The installation brings its own
# CUDA libraries, so both images start from plain Debian.
FROM debian:12-slim AS tools
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl
WORKDIR /src
COPY . .

FROM tools AS build-cpu
RUN TEMPER_DEVICE=cpu ./run install /opt/temper

FROM tools AS build-cuda
ARG CUDA=cuda
RUN TEMPER_DEVICE=$CUDA ./run install /opt/temper

FROM debian:12-slim AS base
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --home-dir /data --create-home temper
ENV PATH=/opt/temper/bin:$PATH TEMPER_HOME=/data/home TEMPER_CACHE=/data/cache HF_HOME=/data/hub
USER 1000
WORKDIR /data
CMD ["temper", "demo"]

FROM base AS cuda
# Some clusters, such as GKE, mount the driver there.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    PATH=$PATH:/usr/local/nvidia/bin
COPY --from=build-cuda /opt/temper /opt/temper

FROM base AS cpu
COPY --from=build-cpu /opt/temper /opt/temper
