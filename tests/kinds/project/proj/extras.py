from celery import Task

from proj.celery import app


class Hooked(Task):
    def __call__(self, *args, **kwargs):
        print("called")
        return super().__call__(*args, **kwargs)

    def on_success(self, *_):
        print("on_success")

    def on_failure(self, *_):
        print("on_failure")


@app.task(name="divide", base=Hooked)
def divide(a, b=1):
    return a / b
