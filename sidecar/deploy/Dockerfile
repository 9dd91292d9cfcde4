# From the repository's root: docker build -f sidecar/deploy/Dockerfile -t toollatch .

FROM python:3.11-slim-bookworm AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev libnghttp2-14 make
WORKDIR /source
COPY . .
RUN make wheel \
    && python -m venv --without-pip /opt/toollatch \
    && python -m pip --python /opt/toollatch/bin/python install --no-cache-dir --only-binary :all: \
        "$(echo dist/*.whl)[postgres,redis]"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin toollatch \
    && install -d -o toollatch -g toollatch -m 700 /var/lib/toollatch
COPY --from=build /opt/toollatch /opt/toollatch
ENV PATH=/opt/toollatch/bin:$PATH \
    TOOLLATCH_STATE=/var/lib/toollatch/state.db \
    TOOLLATCH_ADDRESS=127.0.0.1:50052
USER 10001:10001
VOLUME /var/lib/toollatch
HEALTHCHECK --interval=10s --timeout=5s CMD ["toollatch", "health"]
ENTRYPOINT ["toollatch"]
CMD ["serve"]
