"""Habits of real authors: each is right as it stands, and a slip in it is still found."""

import re

import pytest

# «right¦slip» marks the place of a slip in the last line.
MARK = re.compile("«(.*?)¦(.*?)»")
LAYER = [r"z = W a + b", r"\frac{\partial J}{\partial W} = \frac{\partial J}{\partial z} a^T"]

NO_ALARM = {
    "expectation": [r"E[XY] = E[X] E[Y]"],
    "cases in a row": [r"a = \sigma(z)", r"L = -\log a \quad y = 1", r"L = -\log(1 - a) \quad y = 0"],
    "ascent and descent": [r"w^{new} = w + \eta g", r"w^{new} = w - \eta g"],
    "two penalties": [r"R = \lambda \sum_j |w_j|^2", r"R = \lambda \sum_j |w_j|"],
    "letters in new use": [r"y = \sigma(z)", "z = w x + b", "z = x y", r"\frac{\partial z}{\partial x} = y"],
    "a count named k": [r"\sum_i \frac{1}{k} = \frac{k}{k}"],
    "an upright trace": [r"A, B, C \in \mathbb{R}^{n \times n}", r"\rm{tr}\;(AB)C = \rm{tr}\;C(AB)"],
    "a brace for a remark": [r"(a - b)^2 = (a - b)(a - b) = a^2 - \underbrace{a b - b a}_{equal} + b^2"],
    "the case k = i": [
        r"\frac{\partial e^{x_{kl}}}{\partial x_{ij}} = \frac{\partial e^{x_{il}}}{\partial x_{ij}}"
    ],
    "an operator named D": [
        r"\mathbf{D} \frac{u}{s} = \frac{s \mathbf{D} u - u \mathbf{D} s}{s^2} = \frac{u}{s}"
    ],
    "an integral": [r"a = \int \nabla_t \exp(-E(t, x)) dx = -\int \nabla_t E(t, x) \exp(-E(t, x)) dx"],
    "a number in front": [r"(2) (3 + 4) \cdot 5 = 15 + 20"],
    "one branch": [r"\operatorname{ReLU}'(x) = 1"],
    "a prime for each variable": ["u = 5 x + 1", "((5 x + 1)^3)' = (u^3)'"],
    "direct and total": [
        "u = x^3",
        "v = x + u",
        r"\frac{dv}{dx} = \frac{\partial v}{\partial x} + \frac{\partial v}{\partial u} \frac{du}{dx}",
    ],
    "symmetric": [r"y = X^T w", "A^T = A"],
    "idempotent": ["H^2 = H"],
    "same optimum": [r"\min_w \frac12 \|X w - y\|^2 = \min_w \|X w - y\|^2"],
    "thousands": [r"70 \times 100 + 5 = 7,005"],
    "decimal comma": [r"\frac{1}{4} + \frac{1}{5} = 0,45"],
    "spaced digits": [r"100 \cdot 100 = 10\,000"],
    "a unit after a number": [r"300 \times 10000 = 3M"],
    "two nodes": [
        "z = x + y",
        r"\frac{\partial z}{\partial x} = 1",
        r"\frac{\partial z}{\partial y} = 1",
        "z = x - y",
    ],
    "a case in words": [r"a = \sigma(z)", r"L = -\log a", r"L = -\log(1 - a)"],
    "a node named in words": [
        "y = 1/x",
        r"\frac{\partial y}{\partial x} = -\frac{1}{x^2}",
        "z = x + y",
        r"\frac{\partial y}{\partial x} = \exp(x)",
    ],
    "factor dropped before zero": [r"J = \|X w - y\|^2", r"\nabla_w J = 2 X^T (X w - y) = X^T (X w - y) = 0"],
    "sign dropped before zero": [
        r"J = \frac12 \sum_i (y_i - b)^2",
        r"\frac{\partial J}{\partial b} = -\sum_i (y_i - b) = \sum_i (y_i - b) = 0",
    ],
    "absorbed by the rate": [
        r"J = \frac{1}{2m} \sum_{i=1}^m (w x_i - y_i)^2",
        r"w := w - \alpha \frac{\partial J}{\partial w} = w - \alpha \sum_{i=1}^m (w x_i - y_i) x_i",
    ],
    "one example of a mean": [
        r"\hat y = \theta_0 + \theta_1 x",
        r"J = \frac{1}{2m} \sum_{i=1}^m (\hat y_i - y_i)^2",
        r"\frac{\partial J}{\partial \theta_0} = \hat y - y",
    ],
    "a logit fixed in words": [
        r"z = \log p",
        r"\frac{e^{z_1}}{e^{z_1} + e^{z_2}} = \frac{1}{1 + e^{z_2 - z_1}} = \frac{1}{1 + e^{-z_1}}",
    ],
    "a constant that takes up a term": ["f = C + (x - a)^2 = C + x^2 - 2 a x"],
    "a bare tag": [r"z = w x + b", r"\frac{\partial z}{\partial w} = x \tag 6"],
    "a case in the margin": [
        r"\begin{aligned} h &= p (1 - p) && j_1 = j_2 \\ &= -p q && j_1 \neq j_2 \end{aligned}"
    ],
    "a value after an older formula": [
        r"x_0 = -\frac{b}{2 a}",
        "# Newton",
        "f(x) = x^3 - 100",
        "x_0 = 10",
        "f'(x_0) = f'(10)",
    ],
    "variance of a sum": [r"\text{Var}(q \cdot k) = \sum_{i=1}^d \text{Var}(q_i k_i)"],
    "named units": [
        "s_{h1} = 0.4",
        r"a_{o1} = \frac{1}{1 + e^{-s_{o1}}}",
        r"a_{o1} (1 - a_{o1}) = 0.751 (1 - 0.751)",
    ],
    "a projection": ["x^T P^T P x = x^T P P x = x^T P x"],
    "a cross product": [
        r"\mathbf{a} \times (\mathbf{b} + \mathbf{c}) = -(\mathbf{b} + \mathbf{c}) \times \mathbf{a} = 2"
        r" \mathbf{a} \times \mathbf{b}"
    ],
    "another inner product": [r"\langle x, y \rangle_A = x^T A y = \langle y, x \rangle_B"],
    "a bias": [
        r"\mathbf{z} = W \mathbf{a} + \mathbf{b}",
        r"\frac{\partial \mathbf{z}}{\partial \mathbf{b}} = 1",
    ],
    "one number for a vector": [
        "x = 1",
        r"W = \begin{bmatrix} 1 & 2 \\ 3 & 4 \end{bmatrix}",
        r"W x = \begin{bmatrix} 1 \\ 3 \end{bmatrix}",
    ],
    "an entry beside its vector": [
        r"L = \|\mathbf{y} - X \beta\|^2",
        r"\mathbf{r} = \mathbf{y}_i - X \beta",
        r"\nabla_\beta L = -2 X^T \mathbf{r}",
    ],
    "a chain that stops short": [
        r"\frac{\partial L}{\partial b} = \frac{\partial L}{\partial a} \frac{\partial a}{\partial z}"
    ],
    "a first entry": ["t[0] = 1"],
    "a product of deltas": [r"\delta_{il} \delta_{jl} = 1"],
    "a function stated twice": ["L(h(x), y) = (h(x) - y)^2 = L(h(x), y) = h(x)^2 - 2 h(x) y + y^2"],
    "a name for several variants": [
        r"\beta = \frac{a}{b}",
        r"\beta = \frac{\langle a, c \rangle_n}{b} = \frac{a - c}{b}",
    ],
    "a total derivative of an unknown": [
        r"\frac{dR}{dx} = \frac{\partial R}{\partial x} + \frac{\partial R}{\partial y} \frac{dy}{dx} = 0",
        r"\frac{\partial R}{\partial y} \frac{dy}{dx} = -\frac{\partial R}{\partial x}",
    ],
    "total holds": [
        r"\frac{dR}{dx} = \frac{\partial R}{\partial x} + \frac{\partial R}{\partial y} \frac{dy}{dx}"
    ],
    "a slope through a minimum": [r"f(x) = -\min_y h(y) - x y", r"\frac{df}{dx} = y"],
    "capitals composed": [
        r"H(x) = \exp(x)",
        "J(x) = a + b x",
        r"G = (J^{-1} \circ H^{-1}) = \frac{\ln(x) - a}{b}",
    ],
    "D for a derivative": ["f(x) = e^x", "y = f(x)", r"D f(x) = \frac{1}{1/y} = y"],
    "a mark on a number": ["1^o = 2"],
    "a range after a bar": [r"g = \sum_{x | r} e^{x} = e^r"],
    "a sign for a name": ["Qx = A^/Ty"],
    "a point for an argument": [r"a = 0 \hat.5 = 2"],
    "sign dropped before =0": [
        r"L=\frac12\|w\|^2-\sum_i\alpha_i(y_i(w^Tx_i+b)-1)",
        r"\frac{\partial L}{\partial b}=\sum_i\alpha_iy_i=0",
    ],
    "Ng dZ with bare sum in the cost": [
        "Z=WX+b",
        r"A=\sigma(Z)",
        r"J=-\frac1m\sum\left(Y\log A+(1-Y)\log(1-A)\right)",
        "dZ=A-Y",
        r"dW=\frac1mdZX^T",
    ],
    "pretend identity activation": [
        r"h_t=\tanh(Wh_{t-1}+Ux_t)",
        "!Pretend the activation is the identity, then",
        r"\frac{\partial h_t}{\partial h_{t-1}}=W",
    ],
    "GELU tanh form with =": [
        r"\mathrm{GELU}(x)=x\Phi(x)=0.5x\left(1+\tanh\left(\sqrt{2/\pi}(x+0.044715x^3)\right)\right)"
    ],
    "two absorbed in learning rate": [
        "L=(y-wx)^2",
        "!The 2 goes into the learning rate:",
        r"w\leftarrow w-\eta\frac{\partial L}{\partial w}=w+\eta(y-wx)x",
    ],
    "hinge branch in words": [
        r"J=\frac\lambda2\|w\|^2+\max(0,1-yw^Tx)",
        "!If the point is on the right side of the margin",
        r"\nabla J=\lambda w",
    ],
    "FL read as F times L": [
        r"p=\sigma(x)",
        r"FL=-(1-p)^\gamma\log p",
        r"\frac{dFL}{dp}=\gamma(1-p)^{\gamma-1}\log p-\frac{(1-p)^\gamma}p",
        r"\frac{dFL}{dx}=(1-p)^\gamma(\gamma p\log p+p-1)",
    ],
    "weight stored transposed": [
        "Y=XW+b",
        r"\frac{\partial L}{\partial W}=X^T\frac{\partial L}{\partial Y}",
        "!PyTorch stores the weight transposed, so there",
        r"\frac{\partial L}{\partial W}=\left(\frac{\partial L}{\partial Y}\right)^TX",
    ],
    "pi is profit": [r"\pi=80Q-2Q^2", r"Q=20,\quad\pi=800"],
    "flat prior special case": [
        r"f=(h+a-1)\log\theta+(t+b-1)\log(1-\theta)",
        r"\frac{df}{d\theta}=\frac{h+a-1}\theta-\frac{t+b-1}{1-\theta}=0",
        r"\theta=\frac{h+a-1}{h+t+a+b-2}",
        "!With a flat prior this is the MLE",
        r"\theta=\frac h{h+t}",
    ],
    "the 2 does not matter": [
        r"E=\frac1N\sum_{i=1}^N(y_i-(mx_i+b))^2",
        "!The 2 doesn't matter, so most people use",
        r"\frac{\partial E}{\partial b}=-\frac1N\sum_{i=1}^N(y_i-(mx_i+b))",
    ],
    "unindexed gate doubles the derivative": [
        r"z=\sigma(uh_{t-1})",
        "h_t=(1-z)h_{t-1}+zg",
        r"\frac{\partial h_t}{\partial z}=g-h_{t-1}",
    ],
    "RNN softmax with summed loss and one-hot in words": [
        r"\hat y_t=\mathrm{softmax}(o_t)",
        r"L=\sum_tL_t",
        r"L_t=-y_t^T\log\hat y_t",
        "!Targets are one-hot.",
        r"\frac{\partial L}{\partial o_t}=\hat y_t-y_t",
    ],
    "CS231n hinge for a wrong class": [
        r"L_i=\sum_{j\ne y_i}\max(0,w_j^Tx_i-w_{y_i}^Tx_i+\Delta)",
        r"\nabla_{w_j}L_i=\mathbb 1(w_j^Tx_i-w_{y_i}^Tx_i+\Delta>0)x_i",
    ],
    "new example read as a step from the last": [
        "3(x-1)(x-3) = 0",
        r"y - 4 = -\frac34(x-3)",
        "!**Example 4.** $y = x^x$.",
    ],
    "constraint in words substituted": [
        r"!**Example 5.** $y = \frac{x}{x^2+1}$",
        "!**Example 6.** A farmer has 100 m of fence and a river.",
        "A = xy = x(100-2x)",
    ],
    "new condition in words, landing time": [
        "!В верхней точке",
        r"v_0\sin\alpha = gt",
        r"y = \frac{v_0^2\sin^2\alpha}{2g}",
        r"!В момент падения $t = \frac{2v_0\sin\alpha}{g}$,",
    ],
    "by symmetry": [
        r"\pi_1 = (a-q_1-q_2)q_1 - cq_1",
        r"\frac{\partial\pi_1}{\partial q_1} = a-2q_1-q_2-c = 0",
        r"q_1 = \frac{a-c-q_2}2",
        "!By symmetry",
        r"q_1 = \frac{a-c}3",
    ],
    "new equation to solve after an old answer": [
        "P = 100-2Q",
        r"Q = 20,\quad P = 60",
        "!Under competition price equals marginal cost:",
        "100-2Q = 20",
        "Q = 40",
    ],
    "escape velocity with the orbit's v": [
        "# Cirkelbana",
        r"\frac{GMm}{r^2} = \frac{mv^2}r",
        r"v = \sqrt{\frac{GM}r}",
        r"E = \frac12mv^2-\frac{GMm}r = -\frac{GMm}{2r}",
        "# Flykthastighet",
        r"\frac12mv^2 = \frac{GMm}r",
    ],
    "numbers plugged in without naming them": [
        r"\frac12mv^2 = \frac{GMm}r",
        r"v = \sqrt{\frac{2GM}r} ="
        r" \sqrt{\frac{2\cdot6.67\cdot10^{-11}\cdot5.97\cdot10^{24}}{6.37\cdot10^6}}",
    ],
    "mean value theorem is an equation for c": [
        "f(x) = x^3-3x",
        r"f'(c) = \frac{f(3)-f(0)}{3} = 6",
        "3c^2-3 = 6",
    ],
    "stale u of an earlier question": [
        "!Q1",
        "y = (3x+1)^4",
        "u = 3x+1",
        "!Q3",
        r"y = \ln(\cos x)",
        r"\frac{dy}{dx} = \frac1u\cdot(-\sin x) = -\tan x",
    ],
    "semi-gradient, target constant in Chinese": [
        r"\delta = r + \gamma w^Tx' - w^Tx",
        r"L = \frac12\delta^2",
        "!目标值视为常数，",
        r"\nabla_wL = -\delta x",
    ],
    "other storage in words": [
        "Y = XW",
        r"\frac{\partial L}{\partial W} = X^T\frac{\partial L}{\partial Y}",
        "!PyTorch stores the weight the other way round, so there",
        r"\frac{\partial L}{\partial W} = \left(\frac{\partial L}{\partial Y}\right)^TX",
    ],
    "labels are plus or minus one": [
        "# Labels in ±1",
        "(y-F)^2 = y^2 - 2yF + F^2 = 1 - 2yF + F^2 = (1-yF)^2",
    ],
    "TP FP FN as products": [
        r"P = \frac{TP}{TP+FP},\quad R = \frac{TP}{TP+FN}",
        r"F_1 = \frac{2PR}{P+R} = \frac{2TP}{2TP+FP+FN}",
    ],
    "FV as a product": [r"FV = 1000(1.05)^{10} = \$1,629"],
    "pi as a mixing weight": [
        r"\mu = \frac{\pi p}{\pi p+(1-\pi)q}",
        r"!初值 $\pi = 0.4$, $p = 0.6$, $q = 0.7$。",
        r"\pi = \frac{6\times0.364+4\times0.471}{10} = 0.4064",
    ],
    "degrees without the sign, sin": [r"a = 9.82\sin30 = 4.91"],
    "degrees without the sign, cos": [r"c^2 = 25+49-70\cos60 = 39"],
    "degrees without the sign, arctan": [r"\theta = \arctan\frac34 = 36.87"],
    "Taylor value right to the digits shown": [r"\sin0.1 = 0.1-\frac{0.001}6 = 0.09983"],
    "units in Cyrillic dropped": [r"v = 72\ \text{км/ч} = 20\ \text{м/с}"],
    "sample size rounded up": [
        r"n = \left(\frac{1.96\cdot15}2\right)^2 = 216.09 = 217",
        "!(always round up).",
    ],
    "percent in words": ["!Odds of 3 to 1 mean $p = 3/(3+1) = 75$ percent."],
    "three digit arithmetic": ["!In three digit arithmetic $1 - 10000 = -10000$, which is why we pivot."],
    "a contradiction shown on purpose": ["0 = 1"],
    "the slope of a constant": ["(c)' = 0"],
    "a chain rule with its first term doubled": [
        "v(x, u) = x + u",
        "u = x^2",
        r"\frac{\partial v(x, u)}{\partial x} = \frac{\partial v}{\partial x} \frac{\partial x}{\partial"
        r" x} + \frac{\partial v}{\partial u} \frac{\partial u}{\partial x}",
    ],
    "layers told apart by an index": [
        r"\frac{\partial x_t}{\partial x_k} = \frac{\partial x_t}{\partial x_m} \frac{\partial"
        r" x_m}{\partial x_k}"
    ],
    "a function shown anew": [
        "# One",
        r"y = \sum_i x_i z",
        "# Two",
        r"\frac{\partial y}{\partial z} = \frac{\partial}{\partial z} \sum_i (x_i + z)",
    ],
    "a sum over pairs": [r"q = \sum_{ij} a_{ij} x_i x_j = \sum_{i<j} 2 a_{ij} x_i x_j + \sum_i a_{ii} x_i^2"],
}

WITH_SLIP = {
    "after the chain rule": [
        r"z = w x + b",
        r"C = \frac12 (z - y)^2",
        r"\frac{dC}{dw} = \frac{dC}{dz} \frac{dz}{dw} = (z - y) «x¦w»",
    ],
    "the indices of a weight": [
        r"z_j = \sum_k w_{jk} a_k",
        r"\frac{\partial C}{\partial a_j} = \sum_k w_{«kj¦jk»} \frac{\partial C}{\partial z_k}",
    ],
    "a log-density": [
        r"\log p(a | s) = -\frac{(a - \theta s)^2}{2 v}",
        r"\frac{\partial}{\partial \theta} \log p(a | s) = «¦-»\frac{(a - \theta s) s}{v}",
    ],
    "order of a transposed product": ["(A B)^T = «B^T A^T¦A^T B^T»"],
    "rows": [r"\frac{\partial}{\partial W} \|W x - y\|^2 = 2 (W x - y) x«^T¦»"],
    "a power beside its base": [r"\frac{d}{dx} (x^a + x) = «a x^{a-1} + ¦»1"],
    "a square of a sine": [r"\frac{d}{dx} \sin(x)^2 = «2 \sin(x) \cos(x)¦2 x \cos(x^2)»"],
    "two brackets after d/dx": [r"\frac{d}{dx} (x + 1)(x + 2) = «2 x + 3¦x + 2»"],
    "k classes": [r"\frac{\partial}{\partial b} \sum_{j=1}^k (b - z_j)^2 = «2¦» \sum_{j=1}^k (b - z_j)"],
    "components": [
        r"f(\theta) = 8 \theta_0^2 + 3 \theta_0 \theta_1",
        r"\nabla_\theta f(\theta) = \begin{bmatrix} «16¦6» \theta_0 + 3 \theta_1 \\ 3 \theta_0 \end{bmatrix}",
    ],
    "a gradient at a point": ["f(x, y) = x^2 y", r"\nabla f(2, 1) = (4, «4¦2»)"],
    "a slope at a point": ["g(x) = x^3", r"\left. \frac{dg}{dx} \right|_{x = a} = «3¦2» a^2"],
    "an error called E": [r"E(w) = (w x - y)^2", r"\nabla E(w) = «2¦» (w x - y) x"],
    "square indices": ["y[k] = a x[k]^2", r"\frac{\partial y[k]}{\partial x[k]} = «2¦» a x[k]"],
    "a general term among dots": [
        r"\frac{\partial}{\partial z_j} (e^{z_1} + \dots + e^{z_j} + \dots + e^{z_n}) = «¦-»e^{z_j}"
    ],
    "a factor and a sign": [
        r"f = (a x - b)^2 + a x",
        r"\frac{df}{dx} = «2 a (a x - b) + a¦5 a (a x + b) + a»",
    ],
    "a stationary point": [
        r"\ell = -\frac{1}{2 s} \sum_{n=1}^N (x_n - \mu)^2",
        r"\frac{\partial \ell}{\partial \mu} = \frac1s \sum_{n=1}^N (x_n - \mu) = 0",
        r"\hat\mu = \frac{1}{N« ¦ - 1»} \sum_{n=1}^N x_n",
    ],
    "a causal sum": [
        r"o_i = \sum_{j=1}^i p_{ij} v_j",
        r"\frac{do_i}{dp_{ij}} = «¦-»\frac{d}{dp_{ij}} \sum_{k=1}^i p_{ik} v_k",
    ],
    "backwards through time": [
        r"h_t = \tanh(w h_{t-1})",
        r"L = \sum_{t=1}^T g_t h_t",
        r"\bar{h}_t = w \bar{h}_{t+1} (1 - h_{t+1}^2) + g_t",
        r"\frac{\partial L}{\partial w} = \sum_{t=1}^T \bar{h}_t (1 «-¦+» h_t^2) h_{t-1}",
    ],
    "outer product": [
        r"h = \tanh(W x)",
        r"L = \frac12 (h - y)^T (h - y)",
        r"\frac{\partial L}{\partial W} = ((h - y) \odot (1 - h \odot h)) x«^T¦»",
    ],
    "projections": ["Q = X W^Q", "K = X W^K", "Q K^T = X W^Q «(W^K)^T¦W^K» X^T"],
    "e is the error": ["e = y - w x", r"E = \frac12 e^2", r"\frac{\partial E}{\partial e} = «e¦-e»"],
    "prime after a layer": [
        r"a^{[l]} = g^{[l]}(z^{[l]})",
        r"\frac{\partial a^{[l]}}{\partial z^{[l]}} = «¦-»g^{[l]'}(z^{[l]})",
    ],
    "rounded to a whole number": ["e^5 = «148¦149»"],
    "saturated": [r"\frac{1}{1 + e^{«10¦1»}} = 0"],
    "bits": [r"-\log 0.25 = «2¦3»"],
    "base ten": [r"-\log 0.7 = «0.155¦0.135»"],
    "primed index": [
        r"p_j = \frac{e^{u_j}}{\sum_{j'=1}^V e^{u_{j'}}}",
        r"\log p_{j^*} = u_{j^*} «-¦+» \log \sum_{j'} e^{u_{j'}}",
    ],
    "subscripted partial": [r"\partial_x \log(1 - x) = «-¦»\frac{1}{1 - x}"],
    "a bar is the mean": [r"\sum_{i=1}^n (x_i - \bar x)^2 = \sum_{i=1}^n x_i^2 «-¦+» n \bar{x}^2"],
    "small variance": [
        r"\mu = \frac1N \sum_{i=1}^N x_i",
        r"\sigma^2 = \frac1N \sum_{i=1}^N (x_i - \mu)^2",
        r"u_i = \frac{x_i - \mu}{\sqrt{\sigma^2 + \epsilon}}",
        r"y_i = \gamma u_i + \beta = BN_{\gamma, \beta}(x_i)",
        r"\frac{\partial L}{\partial \sigma^2} = «-¦»\frac12 \sum_i \frac{\partial L}{\partial y_i} \gamma"
        r" (x_i - \mu) (\sigma^2 + \epsilon)^{-3/2}",
    ],
    "index outside the sum": [
        r"J = -\log \sigma(u_o^T v) - \sum_{k=1}^K \log \sigma(-u_k^T v)",
        r"\frac{\partial J}{\partial u_k} = (1 - \sigma(«-¦»u_k^T v)) v",
    ],
    "a loss for each output": [
        r"z = W a + b",
        r"L = \log(1 + e^z)",
        r"\frac{\partial L}{\partial W} = \sigma(«¦-»z) a^T",
    ],
    "transposed weights": [*LAYER, r"\frac{\partial J}{\partial a} = W«^T¦» \frac{\partial J}{\partial z}"],
    "dotted product": [r"a = \sigma(z)", r"\sigma'(z) = a .* (1 «-¦+» a)"],
    "an indicator is no case": [
        r"\frac{\partial z_i}{\partial z_j} = 1\{i = j\}",
        r"\frac{\partial}{\partial z_j} \sum_k e^{z_k} = e^{z_«j¦i»}",
    ],
    "ln with no space": [r"L = -y lna", r"\frac{\partial L}{\partial a} = «-¦»\frac{y}{a}"],
    "d-names": [r"A = \sigma(Z)", r"dZ = dA \odot A \odot (1 «-¦+» A)"],
    "normal equations": [
        r"E = \frac12 \|X w - y\|^2 + \frac{\lambda}{2} \|w\|^2",
        r"\nabla_w E = X^T X w - X^T y + \lambda w = 0",
        r"w^* = (X^T X «+¦-» \lambda I)^{-1} X^T y",
    ],
    "a model is not the data": [
        "y = a x + b",
        "E = (y - a x - b)^2",
        r"\frac{\partial E}{\partial a} = «-2¦-7» x (y - a x - b)",
    ],
    "a stray index": [
        r"L = \sum_k (a_k - y_k)^2",
        r"\frac{\partial L}{\partial a_j} = 2 (a_«j¦i» - y_«j¦i»)",
    ],
    "a sum over what lies above": [
        r"f = \sum_{y_i > \theta} (y_i - \theta)^2",
        r"\frac{df}{d\theta} = «-¦»2 \sum_{y_i > \theta} (y_i - \theta)",
    ],
    "a second derivative with no 2": [
        "f = x^3 y^2",
        r"\frac{\partial f}{\partial x \partial y} = «6¦3» x^2 y",
    ],
    "a star before a bar": [r"L = \|y - y^*\|^2", r"\nabla_y L = «2¦3» (y - y^*)"],
    "bars from mid": [r"L = \mid\mid w \mid\mid^2", r"\nabla_w L = «2¦3» w"],
    "a point after a plain bar": ["f(x) = x^3", r"\frac{df}{dx}|_{x = a} = «3¦2» a^2"],
    "a row with a colon": [
        "z_i = X_{i,:} w",
        r"L = \sum_i z_i^2",
        r"\frac{\partial L}{\partial w} = «2¦3» X^T X w",
    ],
    "a column with a colon": [
        r"L = \|X w - y\|^2",
        r"\frac{\partial L}{\partial w_j} = «2¦3» X_{:,j}^T (X w - y)",
    ],
    "a matrix in blackboard": [
        r"L = \|\mathbb{X} w - y\|^2",
        r"\nabla_w L = «2¦3» \mathbb{X}^T (\mathbb{X} w - y)",
    ],
    "delta with a raised index": [
        r"p_i = \frac{e^{z_i}}{\sum_k e^{z_k}}",
        r"\frac{\partial p_i}{\partial z_j} = p_i (\delta^i_j «-¦+» p_j)",
    ],
    "an identity with its size": [
        r"L = \|X w\|^2 + \lambda \|w\|^2",
        r"\nabla_w L = 2 (X^T X «+¦-» \lambda I_n) w",
    ],
    "the product rule": ["(f g)' = f' g «+¦-» f g'"],
    "the quotient rule": [r"\left(\frac{f}{g}\right)' = \frac{f' g «-¦+» f g'}{g^2}"],
    "a composition": [r"(g \circ f)'(x) = «¦-»g'(f(x)) f'(x)"],
    "cross-entropy by name": [
        r"\hat{y} = \operatorname{softmax}(\theta)",
        r"\frac{\partial CE(y, \hat{y})}{\partial \theta} = \hat{y} «-¦+» y",
    ],
    "chi squared": [
        r"\chi^2 = \sum_i (y_i - a x_i)^2",
        r"\frac{\partial \chi^2}{\partial a} = «-¦»2 \sum_i (y_i - a x_i) x_i",
    ],
    "an error of several numbers": ["E(a, c) = (a - c)^2", r"\frac{\partial E}{\partial a} = «2¦3» (a - c)"],
    "a name after Let": ["!Let", r"\sum_k e^{z_k} = S", r"\frac{\partial S}{\partial z_j} = «¦-»e^{z_j}"],
    "an unknown on both sides": [r"w = \frac{b - a w}{c}", r"w = \frac{b}{c «+¦-» a}"],
    "stars below": ["v = k_{**} - k_*^2", r"\frac{\partial v}{\partial k_{**}} = «1¦2»"],
    "a model with noise": [
        r"y_i = a + b x_i + \varepsilon_i",
        r"S = \sum_i (y_i - a - b x_i)^2",
        r"\frac{\partial S}{\partial b} = «-¦»2 \sum_i (y_i - a - b x_i) x_i",
    ],
    "a label of 1 in one case": [
        r"L = -\sum_k y_k \log p_k",
        "!At the true class $y_j = 1$.",
        r"\frac{\partial L}{\partial p_i} = -\frac{y_«i¦j»}{p_i}",
    ],
    "a chain that goes past its variable": [
        "u = a s",
        r"\frac{\partial L}{\partial «s¦u»} = \frac{\partial L}{\partial u} \frac{\partial u}{\partial s}",
    ],
    "a chain that turns off": [
        "z = W x + b",
        r"\frac{\partial L}{\partial b} = \frac{\partial L}{\partial z} \frac{\partial z}{\partial «b¦x»}",
    ],
    "a rearranged equation": [r"1 + e^{-z} = \frac{1}{T}", r"e^{-z} = \frac{«1¦2»}{T} - 1"],
    "a lone multiple": [r"\frac{e^{-z}}{1 + e^{-z}} = «¦2»\frac{1 + e^{-z} - 1}{1 + e^{-z}}"],
    "letters that cancel": [r"\frac{k - 1}{k} + \frac{k}{k^2} = «1¦2»"],
    "the identity in algebra": ["z = O (x - c)", r"z - A z = (I «-¦+» A) z"],
    "the digamma function": [r"\frac{d}{dx} \log \Gamma(2 x) = «2¦3» \psi(2 x)"],
    "the trigamma function": [r"f = \log \Gamma(x)", r"\frac{d^2 f}{dx^2} = «¦-»\psi^{(1)}(x)"],
    "the primal of an SVM": [
        r"L = \frac12\|w\|^2 - \sum_i \alpha_i [y_i(w^T x_i + b) - 1]",
        r"\frac{\partial L}{\partial w} = w - \sum_i \alpha_i y_i x_i = 0",
        r"w = «¦-»\sum_i \alpha_i y_i x_i",
    ],
    "the mean of a cluster": [
        r"J = \sum_n \sum_k r_{nk}\|x_n - \mu_k\|^2",
        r"\frac{\partial J}{\partial \mu_k} = -2\sum_n r_{nk}(x_n - \mu_k) = 0",
        r"\mu_k = \frac{\sum_n r_{nk} x_n}{\sum_«n¦k» r_{nk}}",
    ],
    "a mean that enters at dW": [
        "Z^{[2]} = W^{[2]} A^{[1]} + b^{[2]}",
        r"dW^{[2]} = \frac{1}{m} dZ^{[2]} A^{[«1¦2»]T}",
    ],
    "the value of a limit": [r"\lim_{h\to0} (2x + h) = «2¦3»x"],
    "a loss of two capitals": [
        r"FL = -(1-p)^\gamma \log p",
        r"\frac{\partial FL}{\partial p} = \gamma (1-p)^{\gamma-1}\log p «-¦+» \frac{(1-p)^\gamma}{p}",
    ],
    "a derivative as a subscript": ["f(x,y) = x^3 + x y^2", "f_x = 3x^2 + «y^2¦2y»"],
    "two derivatives as a subscript": ["f(x,y) = x^3 + x y^2", "f_{xy}(x,y) = «2¦3»y"],
    "a sum over pairs in a set": [
        r"L = \sum_{(x,y)\in D} (w x - y)^2",
        r"\frac{\partial L}{\partial w} = \sum_{(x,y)\in D} 2(w x «-¦+» y) x",
    ],
    "a sum over a batch": [
        r"L = \sum_{i\in B} (w x_i - y_i)^2",
        r"\frac{\partial L}{\partial w} = \sum_{i\in B} 2(w x_i - y_i) «x_i¦»",
    ],
    "a sum over a vocabulary": [
        r"J = -\sum_{w \in Vocab} y_w \log \hat{y}_w",
        r"\frac{\partial J}{\partial \hat{y}_w} = -\frac{y_w}{\hat{y}_w«¦^2»}",
    ],
    "a trace makes matrices": [r"\nabla_A \operatorname{tr}(AB) = B«^T¦»"],
    "a cosine of two vectors": [
        r"\cos(a, b) = \frac{a \cdot b}{\|a\| \|b\|}",
        r"\frac{\partial \cos(a, b)}{\partial a} = \frac{b}{\|a\| \|b\|} «-¦+» \cos(a, b)"
        r" \frac{a}{\|a\|^2}",
    ],
    "stale f from the previous problem": [
        "# Problem 1",
        "f(x)=2x^3",
        "f'(x)=6x^2",
        "# Problem 2",
        "f(x)=x^3",
        "f'(x)=«3¦6»x^2",
    ],
    "stale loss from the previous section": [
        "# Squared",
        "L=(y-a)^2",
        r"\frac{\partial L}{\partial a}=2(a-y)",
        "# Half squared",
        r"L=\frac12(y-a)^2",
        r"\frac{\partial L}{\partial a}=«¦2»(a-y)",
    ],
    "unindexed gate held constant": [
        r"z=\sigma(uh_{t-1})",
        "h_t=(1-z)h_{t-1}+zg",
        r"\frac{dh_t}{dh_{t-1}}=«1-z+(g-h_{t-1})z(1-z)u¦1-z»",
    ],
    "truncation to one digit": [r"0.3\times0.6=«0.18¦0.1»"],
    "matrix factorisation wrong vector": [
        "e_{ui}=r_{ui}-p_u^Tq_i",
        r"L=e_{ui}^2+\lambda(\|p_u\|^2+\|q_i\|^2)",
        r"\frac{\partial L}{\partial q_i}=-2e_{ui}«p_u¦q_i»+2\lambda q_i",
    ],
    "value of f at decimals": ["f(x,y)=x^2+2y^2", "f(2.4,1.2)=«8.64¦7.2»"],
    "Bradley-Terry r_w": [
        r"L=-\log\sigma(r_w-r_l)",
        r"\frac{\partial L}{\partial r_w}=-\sigma(«r_l-r_w¦r_w-r_l»)",
    ],
    "log pi as a name": [
        r"\log\pi=-\frac{(a-\theta^T\phi)^2}{2\sigma^2}+C",
        r"\nabla_\theta\log\pi=«¦-»\frac{(a-\theta^T\phi)\phi}{\sigma^2}",
    ],
    "GP marginal likelihood": [
        r"\log p=-\frac12y^TK^{-1}y-\frac12\log|K|",
        r"\frac{\partial\log p}{\partial\theta}=«¦-»\frac12y^TK^{-1}\frac{\partial"
        r" K}{\partial\theta}K^{-1}y-\frac12\mathrm{tr}\left(K^{-1}\frac{\partial K}{\partial\theta}\right)",
    ],
    "Spanish sen": [r"y=\operatorname{sen}(3x^2)", r"y'=«6¦3»x\cos(3x^2)"],
    "dot is time derivative": [r"\theta=A\cos(\omega t)", r"\dot\theta=«-¦»A\omega\sin(\omega t)"],
    "second derivative by sigma squared": [
        r"\ell=-\frac n2\log\sigma^2-\frac S{2\sigma^2}",
        r"\frac{\partial^2\ell}{\partial(\sigma^2)^2}=\frac n{2\sigma^4}«-¦+»\frac S{\sigma^6}",
    ],
    "GRU candidate weight": [
        r"z=\sigma(w_zx+u_zh_{t-1})",
        r"\tilde h=\tanh(wx+uh_{t-1})",
        r"h_t=(1-z)h_{t-1}+z\tilde h",
        r"\frac{\partial h_t}{\partial w}=z(1-\tilde h^2)«x¦w»",
    ],
    "profit called pi": [r"\pi=80Q-2Q^2", r"\frac{d\pi}{dQ}=80-«4¦2»Q"],
    "a function is no factor that makes it vanish": [
        r"\frac{\partial^2 L(t)}{\partial t^2} = «¦2» \frac{\partial}{\partial t} \frac{\partial"
        r" L(t)}{\partial t}"
    ],
}

# These slips are missed, but must not pass as true.
NOT_VOUCHED_FOR = {
    "a step with no time index": [
        "a = w h_{t-1} + u x_t",
        r"h_t = \tanh(a)",
        r"\frac{\partial h_t}{\partial h_{t-1}} = «(1 - h_t^2) w¦0»",
    ],
    "a probability called pi": [r"\pi = \sigma(t)", r"\frac{\partial \pi}{\partial t} = «\pi (1 - \pi)¦0»"],
    "a bias with no sum over the batch": [
        r"X \in \mathbb{R}^{N \times D}, \quad W \in \mathbb{R}^{D \times M}, \quad b \in \mathbb{R}^M",
        "Y = XW + b",
        r"\frac{\partial L}{\partial b} ="
        r" «\sum_i \frac{\partial L}{\partial Y_i}¦\frac{\partial L}{\partial Y}»",
    ],
    "two cases solved in turn": [
        r"2 w + c = 0 \Rightarrow w = -c/2",
        r"2 w - c = 0 \Rightarrow w = «¦-»c/2",
    ],
    "transposed product": [r"(A B)^T = B«^T¦» A^T"],
    "one name, two functions": [
        r"H(p) = -\sum_i p_i \log p_i",
        r"H(p, q) = -\sum_i p_i \log q_i",
        r"\sum_i p_i \log \frac{p_i}{q_i} = H(p, q) «-¦+» H(p)",
    ],
    "example index first": [
        r"y_k = \sum_i w_{ki} x_i",
        r"E_n = \frac12 \sum_k (y_{nk} - t_{nk})^2",
        r"\frac{\partial E_n}{\partial w_{ji}} = (y_{nj} «-¦+» t_{nj}) x_{ni}",
    ],
    "named at the end": [
        r"u_j = \sum_i w_{ij} h_i",
        r"y_j = \frac{e^{u_j}}{\sum_k e^{u_k}}",
        r"E = -\log y_c",
        r"\frac{\partial E}{\partial u_j} = y_j - t_j := e_j",
        r"\frac{\partial E}{\partial w_{ij}} = e_j h_«i¦j»",
    ],
}


def wrong_lines(findings):
    return [finding.line for finding in findings if finding.verdict == "wrong"]


@pytest.mark.parametrize("lines", NO_ALARM.values(), ids=NO_ALARM)
def test_no_alarm(equations, lines):
    findings = equations(*lines)
    assert findings
    assert wrong_lines(findings) == []


@pytest.mark.parametrize("lines", WITH_SLIP.values(), ids=WITH_SLIP)
def test_only_the_slip_is_wrong(equations, lines):
    right, slipped = (equations(*(MARK.sub(choice, line) for line in lines)) for choice in (r"\1", r"\2"))
    assert wrong_lines(right) == []
    assert right[-1].verdict != "unchecked"
    assert wrong_lines(slipped) == [len(lines)]


@pytest.mark.parametrize("lines", NOT_VOUCHED_FOR.values(), ids=NOT_VOUCHED_FOR)
def test_a_missed_slip_does_not_hold(equations, lines):
    right, slipped = (equations(*(MARK.sub(choice, line) for line in lines)) for choice in (r"\1", r"\2"))
    assert wrong_lines(right) == []
    assert slipped[-1].verdict != "holds"
