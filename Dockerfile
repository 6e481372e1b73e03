# One image for the gateway, the job workers, the operator and the embedded engine. vLLM runs from its own image.
ARG BASE=debian:trixie-slim

FROM ${BASE} AS runtime
# A PDF that does not embed its fonts is drawn with these. Without them its text would be missing from the page.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends \
      ca-certificates fonts-liberation fonts-noto-cjk fonts-noto-core python3 tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --gid 0 --home-dir /tmp --no-create-home ocrfleet \
 && install --directory --owner 10001 --group 0 --mode 0770 /data


FROM runtime AS dependencies
RUN apt-get update \
 && apt-get install --yes --no-install-recommends python3-pip \
 && pip install --no-cache-dir --target /opt/uv 'uv==0.12.*'
# The root file system is read-only in a pod, so Python could never cache its bytecode there.
ENV PATH=/opt/uv/bin:$PATH UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never VIRTUAL_ENV=/opt/ocrfleet
WORKDIR /source
COPY pyproject.toml constraints.txt ./
RUN uv venv /opt/ocrfleet && uv pip install --requirements pyproject.toml --constraints constraints.txt


FROM dependencies AS project
COPY README.md LICENSE ./
COPY crds/ocrfleet_crds crds/ocrfleet_crds
COPY operator operator
COPY gateway gateway
RUN uv pip install --no-deps --build-constraints constraints.txt --prefix /project .


FROM runtime
LABEL org.opencontainers.image.title="ocrfleet" \
      org.opencontainers.image.description="A Kubernetes operator and a document API for the LightOnOCR models" \
      org.opencontainers.image.licenses="Apache-2.0"
ENV PATH=/opt/ocrfleet/bin:$PATH PYTHONUNBUFFERED=1 HOME=/tmp OCRFLEET_DATA_DIR=/data
# Two layers, so that a new release of the code alone is a small download.
COPY --from=dependencies /opt/ocrfleet /opt/ocrfleet
COPY --from=project /project /opt/ocrfleet
USER 10001:0
EXPOSE 8080 9090
ENTRYPOINT ["tini", "--"]
CMD ["ocrfleet", "serve", "--host", "0.0.0.0"]
