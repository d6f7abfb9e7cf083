FROM python:3.13-slim

ENV PYTHONUNBUFFERED=1
WORKDIR /app

COPY . .
RUN pip install --no-cache-dir -c constraints.txt -e '.[example]' && python -m compileall -q .

RUN useradd --system --create-home shop
USER shop

EXPOSE 8000
CMD ["gunicorn", "config.wsgi", "--bind", "0.0.0.0:8000", "--workers", "2"]
