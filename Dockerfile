# Temporal's worker is native code that needs glibc, which rules out Alpine.
FROM node:22.12.0-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22.12.0-bookworm-slim
# The native code reads the system's certificates, which this image lacks.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates git bubblewrap socat \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
RUN ln -s /app/dist/cli/main.js /usr/local/bin/planwright \
  && install -d -o node -g node /data /workspace
USER node
ENV PLANWRIGHT_HOME=/data
WORKDIR /workspace
VOLUME /data
ENTRYPOINT ["planwright"]
CMD ["worker", "--health-port", "8080"]
