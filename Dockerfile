FROM python:3.13-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY pyproject.toml uv.lock README.md LICENSE ./
COPY src src
RUN UV_PROJECT_ENVIRONMENT=/opt/agent-reach uv sync --frozen --no-dev --no-editable --all-extras

FROM python:3.13-slim
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home reach
COPY --from=build /opt/agent-reach /opt/agent-reach
ENV PATH=/opt/agent-reach/bin:$PATH
USER reach
WORKDIR /home/reach
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["agent-reach"]
CMD ["serve", "--host", "0.0.0.0"]
