# docker build --target cpu  --tag tomoseg:cpu  .
# docker build --target cuda --tag tomoseg:cuda .
#
# Each compiles the Debian packages, and installs them on a base that has nothing else.

ARG BUILD_BASE=debian:12-slim
ARG RUNTIME_BASE=debian:12-slim

FROM ${BUILD_BASE} AS tools
WORKDIR /src
COPY scripts/install-packages scripts/packages.txt scripts/
RUN scripts/install-packages && scripts/install-packages ca-certificates ccache
ENV CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_DIR=/var/cache/ccache

FROM tools AS build-cpu
ARG CMAKE_OPTIONS=""
COPY . .
RUN --mount=type=cache,id=tomoseg,target=/var/cache/ccache \
    CMAKE_OPTIONS="-DTOMOSEG_TESTS=OFF ${CMAKE_OPTIONS}" scripts/package

# NVIDIA's wheels have the toolkit for any Linux, so both targets are compiled on the same Debian.
FROM tools AS toolkit
COPY deploy/cuda-requirements.txt deploy/
RUN python3 -m venv /tmp/venv && \
    /tmp/venv/bin/pip install --no-cache-dir --no-deps --target /opt -r deploy/cuda-requirements.txt && \
    ln -s lib /opt/nvidia/cu13/lib64 && \
    ln -s libcudart.so.13 /opt/nvidia/cu13/lib/libcudart.so
ENV PATH=/opt/nvidia/cu13/bin:$PATH CMAKE_INCLUDE_PATH=/opt/nvidia/cudnn/include

FROM toolkit AS build-cuda
ARG CUDA_ARCHITECTURES="75-virtual;80-real;86-real;90-real"
ARG CMAKE_OPTIONS=""
COPY . .
RUN --mount=type=cache,id=tomoseg,target=/var/cache/ccache \
    CMAKE_OPTIONS="-DTOMOSEG_TESTS=OFF -DCMAKE_CUDA_ARCHITECTURES=${CUDA_ARCHITECTURES} ${CMAKE_OPTIONS}" \
    scripts/package

FROM ${RUNTIME_BASE} AS runtime
# Slim images drop /usr/share/doc, where the weights' licence and credits are.
RUN echo 'path-include /usr/share/doc/tomoseg/*' >/etc/dpkg/dpkg.cfg.d/tomoseg && \
    groupadd --gid 10001 tomoseg && \
    useradd --uid 10001 --gid 10001 --home-dir /var/lib/tomoseg --shell /usr/sbin/nologin tomoseg && \
    install --directory --owner tomoseg --group tomoseg --mode 700 /var/lib/tomoseg
# The command's private server then works under any user.
ENV XDG_DATA_HOME=/tmp
LABEL org.opencontainers.image.title=tomoseg \
      org.opencontainers.image.licenses="Apache-2.0 AND CC-BY-SA-4.0"
# gRPC, metrics and probes, DICOM. Each listens only when its option is given.
EXPOSE 7400 7401 11112
CMD ["tomoseg-server", "--data", "/var/lib/tomoseg"]

FROM runtime AS cuda
# The CUDA runtime is linked in and the node supplies the driver. These are cuDNN and its needs.
COPY --from=toolkit /opt/nvidia/cudnn/lib/ /opt/nvidia/cu13/lib/libcublas*.so.13 \
     /opt/nvidia/cu13/lib/libnvrtc.so.13 /opt/nvidia/cu13/lib/libnvrtc-builtins.so.13.0 /usr/local/lib/
RUN --mount=type=bind,from=build-cuda,source=/src/build/packages,target=/packages \
    apt-get update && apt-get install --yes --no-install-recommends /packages/tomoseg-*.deb && \
    rm -r /var/lib/apt/lists/* && ldconfig
# NVIDIA_VISIBLE_DEVICES is left unset: `all` would give a pod the GPUs that it did not ask for.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility NVIDIA_REQUIRE_CUDA="cuda>=13.0" CUDA_CACHE_PATH=/tmp/cuda
USER 10001:10001

FROM runtime AS cpu
RUN --mount=type=bind,from=build-cpu,source=/src/build/packages,target=/packages \
    apt-get update && apt-get install --yes --no-install-recommends /packages/tomoseg-*.deb && \
    rm -r /var/lib/apt/lists/*
USER 10001:10001
