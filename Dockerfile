FROM python:3.14-slim-trixie AS base
ENV PIP_CONSTRAINT=/src/constraints.txt PIP_NO_CACHE_DIR=1 THALWEG_DATA_DIR=/data
RUN useradd --create-home --uid 1000 thalweg && install -d -o thalweg -g thalweg -m 700 /data
WORKDIR /src
# Copies keep their modes, and a clone made under umask 077 has files that only their owner can read.
COPY --chown=thalweg pyproject.toml constraints.txt README.md ./
# The libraries go in before the code, so that a change to the code does not fetch them again.
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
    | grep -v '^torch' > without-torch.txt && pip install -r without-torch.txt

FROM base AS inference
RUN pip install torch
COPY --chown=thalweg client client
COPY --chown=thalweg services services
COPY --chown=thalweg shared shared
RUN pip install --no-deps .
USER thalweg

FROM base AS degeneracy
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
COPY --chown=thalweg .ci/install-pysr ./
ENV THALWEG_PYSR_PYTHON="micromamba run -p /home/thalweg/pysr python"
USER thalweg
RUN ./install-pysr /home/thalweg/pysr && micromamba clean --all --yes
USER root
COPY --chown=thalweg client client
COPY --chown=thalweg services services
COPY --chown=thalweg shared shared
RUN pip install --no-deps .
USER thalweg
