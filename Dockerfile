# The chat page:
#   docker build -t surefoot .
#   docker run -p 127.0.0.1:2027:2027 -v surefoot:/app/home surefoot
FROM python:3.12-slim
ARG EXTRAS=ui
WORKDIR /app
COPY . source
RUN python -m venv venv && venv/bin/pip install --no-cache-dir "./source[$EXTRAS]" && rm -r source
RUN mkdir home && chown 10001:10001 home
ENV PATH=/app/venv/bin:$PATH HOME=/app/home SUREFOOT_HOME=/app/home PYTHONUNBUFFERED=1
USER 10001:10001
VOLUME /app/home
EXPOSE 2027
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:2027/health', timeout=5)"]
CMD ["surefoot", "ui", "--host", "0.0.0.0", "--port", "2027", "--no-browser"]
