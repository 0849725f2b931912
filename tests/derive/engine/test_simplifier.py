from derive import differentiate


def test_a_logistic_function_is_recognised_only_where_there_is_one():
    source = r"r_i = z_i - \frac{1}{N} \sum_{k=1}^N z_k; L = \sum_i y_i \log \sum_j e^{-(r_i - x_j)^2}"
    assert "logistic function" not in [step.rule for step in differentiate(source, wrt="z").steps]
