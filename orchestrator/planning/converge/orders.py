"""What several hosts are to do in one write, gathered piece by piece."""

from orchestrator.model.plan import Order


class Orders(dict[str, Order]):
    def add(self, host: str, order: Order) -> None:
        old = self.get(host, Order())
        self[host] = Order(
            claim={**old.claim, **order.claim},
            mounts={**old.mounts, **order.mounts},
            accept_empty=old.accept_empty or order.accept_empty,
            objects=old.objects + order.objects,
            stage={**old.stage, **order.stage},
            tls=old.tls or order.tls,
            activate={**old.activate, **order.activate},
            restart=old.restart + order.restart,
            reload=tuple(dict.fromkeys(old.reload + order.reload)),
            stop=old.stop + order.stop,
            remove=old.remove + order.remove,
            state=order.state or old.state,
            maintenance=old.maintenance if order.maintenance is None else order.maintenance,
            note=old.note or order.note,
            purge=old.purge + order.purge,
            forget=old.forget or order.forget,
            displace=old.displace or order.displace,
            reinstate=old.reinstate or order.reinstate,
            taken_over=old.taken_over or order.taken_over,
        )
