# From the root of a clone: docker build -f deploy/Dockerfile -t scope-studio .
# Run it with --stop-timeout 21900, so that `docker stop` lets paid jobs finish.
FROM python:3.11-slim

# Add heic and speech here if you want them. Both bring GPL code into the image, as PyAV does.
ARG EXTRAS=postgres,redis,s3

# So that svg-render can draw emoji.
RUN apt-get update \
    && apt-get install -y --no-install-recommends fonts-noto-color-emoji \
    && rm -r /var/lib/apt/lists

COPY pyproject.toml README.md /source/
COPY studio /source/studio
COPY templates /source/templates
COPY static /source/static
RUN pip install --no-cache-dir "/source[${EXTRAS}]" \
    && rm -r /source \
    && useradd --system --create-home studio \
    && install -d -o studio -m 0700 /data

USER studio
ENV STUDIO_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["studio"]
CMD ["serve", "--host", "0.0.0.0"]
