# The gateway alone: no Presidio and no model. From the repository's root:
#   docker build -f deploy/gateway.Dockerfile -t nymgate-gateway .
FROM python:3.13-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/nymgate \
    && python deploy/gateway_requirements.py > requirements.txt \
    && /opt/nymgate/bin/pip install --no-cache-dir -c constraints.txt -r requirements.txt \
    && rm -r nymgate/core/detect/tagger/model \
    && /opt/nymgate/bin/pip install --no-cache-dir --no-deps .

FROM python:3.13-slim
RUN useradd --uid 10001 --no-create-home --user-group nymgate \
    && install -d -m 700 -o 10001 -g 10001 /state
COPY --from=build /opt/nymgate /opt/nymgate
ENV PATH=/opt/nymgate/bin:$PATH \
    NYMGATE_CONFIG=/etc/nymgate/config.toml \
    XDG_STATE_HOME=/state
USER 10001:10001
VOLUME /state
EXPOSE 4000
HEALTHCHECK --interval=10s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:4000/healthz')"]
ENTRYPOINT ["nymgate"]
CMD ["gateway"]
