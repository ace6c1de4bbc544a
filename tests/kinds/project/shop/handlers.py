import steadybeat
from shop.models import Order


@steadybeat.handler("count")
async def count():
    return await Order.objects.acount()
