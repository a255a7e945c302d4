# The sanitizer, with every other command too. From the repository's root:
#   docker build -f deploy/sanitizer.Dockerfile -t nymgate-sanitizer .
FROM python:3.13-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/nymgate \
    && /opt/nymgate/bin/pip install --no-cache-dir -c constraints.txt '.[ocr]'

FROM python:3.13-slim
RUN useradd --uid 10001 --no-create-home --user-group nymgate \
    && install -d -m 700 -o 10001 -g 10001 /state
COPY --from=build /opt/nymgate /opt/nymgate
ENV PATH=/opt/nymgate/bin:$PATH \
    NYMGATE_CONFIG=/etc/nymgate/config.toml \
    XDG_STATE_HOME=/state
USER 10001:10001
VOLUME /state
EXPOSE 4100
HEALTHCHECK --interval=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:4100/readyz')"]
ENTRYPOINT ["nymgate"]
CMD ["sanitizer"]
