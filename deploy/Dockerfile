# Build from the root of the repository: docker build -f deploy/Dockerfile .
# For other languages than English, add --build-arg TABLE=multilingual.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download

# The table comes before the rest of the source, so that it is seldom fetched again.
COPY pkg/synapse pkg/synapse
COPY internal/delay internal/delay
COPY internal/endpoint internal/endpoint
COPY internal/embedding internal/embedding
COPY deploy/table deploy/table
ARG HUB TABLE=english
RUN go run ./deploy/table -hub "$HUB" -name "$TABLE" /out/usr/share/echo/table

COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X github.com/echo/echo/internal/app.version=$VERSION" \
      -o /out/usr/local/bin/echoctl ./deploy/image \
 && for name in ingest topic-worker archive-worker agent-worker gateway; do ln -s echoctl /out/usr/local/bin/$name; done \
 && cp LICENSE /out/usr/share/echo/

FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /out/ /
# With the table in the image, no program writes a file or reaches the hub.
ENV ECHO_TABLE=/usr/share/echo/table
ENV ECHO_METRICS=0.0.0.0:9090
USER 65532:65532
CMD ["echoctl", "--help"]
