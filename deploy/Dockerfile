# The service, for deploy/kubernetes.yaml. From the repository's top, on Debian 12:
#   ./dev build && docker build -f deploy/Dockerfile -t REGISTRY/shunter .
ARG BASE=docker.io/library/debian:12-slim
FROM $BASE
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
      ca-certificates libcurl4 libfuse3-3 libisal2 libsqlite3-0 libssl3 \
 && rm -rf /var/lib/apt/lists/*
# gcsfuse is optional. Only pods with no volume need it.
COPY build/shunter build/gcsfus[e] /usr/local/bin/
USER 10001:10001
ENTRYPOINT ["shunter"]
CMD ["serve"]
