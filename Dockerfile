# Serves the export that is mounted at /model, with a key that it prints. docs/install.md has the commands.
FROM python:3.11-slim

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src

USER 10001:10001
EXPOSE 8000
# Not urllib, which would send the check through a proxy that the environment names.
HEALTHCHECK --start-period=60s --timeout=5s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["unimo-sum", "serve", "--model_name_or_path", "/model", "--host", "0.0.0.0", "--port", "8000"]
