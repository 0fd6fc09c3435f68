FROM tensorflow/tensorflow:2.20.0-gpu
RUN pip install --no-cache-dir "setuptools<81" tf-models-official==2.20.0
COPY trainer/train.py /trainer/
ENTRYPOINT ["python3", "/trainer/train.py"]
