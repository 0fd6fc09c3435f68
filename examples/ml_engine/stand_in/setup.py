from setuptools import find_packages, setup

setup(name="tensor2tensor-stand-in", packages=find_packages(), install_requires=["tensorboard"])
