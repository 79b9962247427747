# From the root of the checkout: docker build -f jobs/Dockerfile -t your-registry/coldray:2.61.0-py311 .
# For GPUs and the neural methods, add: --build-arg KIND=gpu --build-arg EXTRAS=cluster,neural
ARG KIND=cpu
FROM rayproject/ray:2.61.0-py311-${KIND}
ARG EXTRAS=cluster
COPY --chown=ray pyproject.toml README.md /opt/coldray/
COPY --chown=ray coldray /opt/coldray/coldray
COPY --chown=ray jobs /opt/coldray/jobs
RUN pip install --no-cache-dir "/opt/coldray[${EXTRAS}]" "ray==2.61.0"
