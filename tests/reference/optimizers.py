"""Muon and Riemannion straight from their definitions, on dense matrices."""

import torch


class Muon(torch.optim.Optimizer):
    """In fp32, where PyTorch's own iterates in bf16."""

    def __init__(self, matrices, lr, decay):
        super().__init__(matrices, {"lr": lr})
        self.decay = decay

    @torch.no_grad()
    def step(self):
        lr = self.param_groups[0]["lr"]
        for weight in self.param_groups[0]["params"]:
            momentum = 0.95 * self.state[weight].get("momentum", 0) + weight.grad
            self.state[weight]["momentum"] = momentum
            rows, columns = weight.shape
            x = weight.grad + 0.95 * momentum
            x = (x.T if rows > columns else x) / x.norm().clamp(min=1e-7)
            for _ in range(5):
                s = x @ x.T
                x = 3.4445 * x + (-4.7750 * s + 2.0315 * s @ s) @ x
            weight *= 1 - lr * self.decay
            weight -= lr * max(1, rows / columns) ** 0.5 * (x.T if rows > columns else x)


class Riemannion(torch.optim.Optimizer):
    """Takes each adapter's dense gradient from the frozen weight that it is added to."""

    def __init__(self, modules, lr, decay, l2_sp, clip):
        super().__init__([m.base_layer.weight.requires_grad_() for m in modules], {"lr": lr})
        self.modules, self.decay, self.l2_sp, self.clip = modules, decay, l2_sp, clip
        self.starts = [self.dense(module) for module in modules]
        self.momenta = [torch.zeros_like(start) for start in self.starts]

    @staticmethod
    def dense(module):
        a, b = (f["default"].weight.detach().double() for f in (module.lora_A, module.lora_B))
        return module.scaling["default"] * b @ a

    @staticmethod
    def truncated(x, rank):
        u, s, vt = torch.linalg.svd(x, full_matrices=False)
        return u[:, :rank], s[:rank], vt[:rank]

    def project(self, module, z):
        u, _, vt = self.truncated(self.dense(module), module.r["default"])
        return u @ u.T @ z + z @ vt.T @ vt - u @ u.T @ z @ vt.T @ vt

    @torch.no_grad()
    def step(self):
        lr = self.param_groups[0]["lr"]
        gradients = [
            self.project(m, m.base_layer.weight.grad + self.l2_sp * (self.dense(m) - start))
            for m, start in zip(self.modules, self.starts, strict=True)
        ]
        factor = min(1, self.clip / (sum(g.square().sum() for g in gradients) ** 0.5 + 1e-6))
        for module, gradient, momentum in zip(self.modules, gradients, self.momenta, strict=True):
            momentum.copy_(factor * gradient + 0.95 * self.project(module, momentum))
            u, s, vt = torch.linalg.svd(momentum, full_matrices=False)
            sign = u * (s > 1e-5 * s[0]) @ vt
            moved = self.dense(module) - lr * self.project(module, sign)
            u, s, vt = self.truncated(moved, module.r["default"])
            scale = (1 - lr * self.decay) / module.scaling["default"]
            module.lora_B["default"].weight.copy_(u * s * scale)
            module.lora_A["default"].weight.copy_(vt)
