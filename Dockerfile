FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml README.md requirements-dev.txt ./
COPY shared shared
COPY services services
COPY cli cli
RUN python -m venv /opt/steadybeat \
    && /opt/steadybeat/bin/pip install --no-cache-dir --constraint requirements-dev.txt '.[postgres,mysql]'

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home --home-dir /app steadybeat
COPY --from=build /opt/steadybeat /opt/steadybeat
ENV PATH=/opt/steadybeat/bin:$PATH PYTHONUNBUFFERED=1
# `--app` modules are found from here.
WORKDIR /app
COPY examples examples
USER 10001
ENTRYPOINT ["steadybeat"]
CMD ["--help"]
