# From the repository's root: docker build -f clusters/Dockerfile -t emcomm .
# The same image serves CPU and GPU nodes: torch's Linux wheels bring their CUDA libraries.
FROM python:3.11-slim-bookworm

# KubeRay's probes call wget.
RUN apt-get update \
    && apt-get install -y --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[cluster]" \
    && useradd --create-home --uid 1000 emcomm

USER 1000
WORKDIR /home/emcomm
ENV RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
CMD ["emcomm", "--help"]
