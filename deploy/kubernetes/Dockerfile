# An image for executors and drivers, for Python and Rust programs alike. The driver must have the
# same build of firesteel, so give it the wheel that its own environment was installed from:
#
#     pip wheel --no-deps --wheel-dir dist . && pip install dist/firesteel-*.whl
#     docker build --file deploy/kubernetes/Dockerfile --build-arg PYTHON=3.12 --tag IMAGE dist
ARG PYTHON=3.12
FROM python:${PYTHON}-slim
COPY firesteel-*.whl /tmp/
# Add the packages that your tasks import.
RUN pip install --no-cache-dir /tmp/firesteel-*.whl && rm /tmp/firesteel-*.whl
USER 10001
